package kube

import "testing"

func TestQuoteHCL(t *testing.T) {
	for text, want := range map[string]string{
		"default/prod":    `"default/prod"`,
		"${var.x} %{ if}": `"$${var.x} %%{ if}"`,
		"a\"b\\b\n<é>\b":  `"a\"b\\b\n<é>\u0008"`,
	} {
		if got := QuoteHCL(text); got != want {
			t.Errorf("QuoteHCL(%q) = %s, want %s", text, got, want)
		}
	}
}
