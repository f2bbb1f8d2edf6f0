// Package tfkube has the Terraform types that serve any Kubernetes cluster.
package tfkube
