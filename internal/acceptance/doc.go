// Package acceptance holds the tests that run the real Terraform CLI against the sandbox. They are
// one package so that they share one set of servers.
package acceptance
