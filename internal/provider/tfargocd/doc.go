// Package tfargocd has the Terraform types for Argo CD.
package tfargocd
