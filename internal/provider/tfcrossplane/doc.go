// Package tfcrossplane holds the Terraform type that moves a resource of another provider to Crossplane.
package tfcrossplane
