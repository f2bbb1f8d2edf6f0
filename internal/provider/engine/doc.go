// Package engine is the generic Terraform resource: plan, create, update, refresh, import, move and destroy.
// A type gives it a Definition. It knows no system, and no attribute other than those it adds itself.
package engine
