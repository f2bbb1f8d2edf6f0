package kube

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// CleanText removes what editors add to a file: a byte order mark, CRLF and surrounding space.
func CleanText(text string) string { return strings.TrimSpace(stripBOMAndCRLF(text)) }

func stripBOMAndCRLF(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

// CleanPEM accepts PEM, or base64 of PEM as cloud providers export it. argument is the setting to name in the error.
func CleanPEM(argument, text string) ([]byte, error) {
	text = CleanText(text)
	if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
		text = CleanText(string(decoded))
	}
	data := []byte(text + "\n")
	if block, _ := pem.Decode(data); block == nil {
		return nil, fmt.Errorf("%s is not PEM: give the text that starts with -----BEGIN, using file() if it is in a file", argument)
	}
	return data, nil
}

// ExpandHome resolves a leading "~/".
func ExpandHome(path string) string {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if home, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

// readFile refuses a file that is too large to be a kubeconfig or a token.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxYAMLBytes+1))
	if len(content) > maxYAMLBytes {
		return nil, &TooLargeError{What: "the file " + path, Limit: maxYAMLBytes, NextStep: "check the path"}
	}
	return content, err
}

// QuoteHCL writes text as an HCL string that can be pasted into a configuration.
func QuoteHCL(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) //nolint:errchkjson // A string always encodes.
	// HCL reads JSON's escapes apart from \b and \f, and would also read ${ and %{ as a template.
	return strings.NewReplacer(`\\`, `\\`, `\b`, `\u0008`, `\f`, `\u000c`, "${", "$${", "%{", "%%{").Replace(strings.TrimSpace(quoted.String()))
}
