// Package tffleet has the Terraform types for Rancher Fleet.
package tffleet
