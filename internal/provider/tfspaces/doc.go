// Package tfspaces has the Terraform types for Upbound Spaces.
package tfspaces
