// Package tfschema has the attributes, validators and value helpers that every Terraform type is built from.
package tfschema
