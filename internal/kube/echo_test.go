package kube

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestHideSecretsIn(t *testing.T) {
	const long = "correct-horse-battery-staple"
	for name, c := range map[string]struct{ secret, message, want string }{
		"as it is":                 {"hunter2", "bad hunter2!", "bad <hidden>!"},
		"in base64":                {"hunter2", "bad aHVudGVyMg==!", "bad <hidden>!"},
		"in quotes":                {`a"b<c`, `got "a\"b<c" or "a\"b\u003cc"`, `got "<hidden>" or "<hidden>"`},
		"in a URL":                 {"p@ss/word", "https://me:p%40ss%2Fword@host", "https://me:<hidden>@host"},
		"cut short":                {long, "bad correct-horse-ba...", "bad <hidden>..."},
		"one line of a key":        {"BEGIN\n" + long + "\nEND", "line 2: " + long, "line 2: <hidden>"},
		"a field of a kubeconfig":  {"user:\n  token: abc12\n", "token abc12 expired", "token <hidden> expired"},
		"inside other base64":      {long, inBase64("me" + long), "bWVj<hidden>"},
		"a short one only as word": {"de", "de: denied the request", "<hidden>: denied the request"},
		"an empty one hides none":  {"", "denied", "denied"},
	} {
		if got := HideSecretsIn(c.message, []string{c.secret}); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestADenialEchoesNoValueOfASecret(t *testing.T) {
	ref := Secret.Named("team", "login")
	sent, stored := ref.New(), ref.New()
	SetSecretValue(sent, "password", "new-pw")
	SetSecretValue(stored, "password", "old-pw")
	client := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			_ = json.NewEncoder(w).Encode(stored.Object)
			return
		}
		echoed := "old-pw " + inBase64("old-pw")
		if strings.Contains(r.Header.Get("Content-Type"), "apply") {
			echoed += " new-pw " + inBase64("new-pw")
		}
		answering(403, fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","code":403,
			"message":"policy denied request for login: %s","details":{"causes":[{"message":%[1]q}]}}`, echoed))(w, r)
	}))
	const denied = "policy denied request for login: <hidden> <hidden>"
	for verb, c := range map[string]struct {
		err  error
		want string
	}{
		"apply":   {errorOf(client.Apply(t.Context(), sent)), denied + " <hidden> <hidden>"},
		"create":  {errorOf(client.Create(t.Context(), sent)), denied + " <hidden> <hidden>"},
		"dry run": {client.DryRun(t.Context(), sent), denied + " <hidden> <hidden>"},
		"patch":   {errorOf(client.Patch(t.Context(), ref, Fields{})), denied},
		"delete":  {client.Delete(t.Context(), ref, "1"), denied},
	} {
		if !IsDenial(c.err) || c.err.Error() != c.want {
			t.Errorf("%s: got %v, want %q", verb, c.err, c.want)
		}
	}
}

func TestADenialIsWithheldIfTheStoredSecretCannotBeRead(t *testing.T) {
	err := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		answering(400, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":400,"message":"denied the request: old-pw"}`)(w, r)
	})).Delete(t.Context(), Secret.Named("team", "login"), "1")
	if !IsDenial(err) || strings.Contains(err.Error(), "old-pw") {
		t.Errorf("got %v", err)
	}
}

func TestAnErrorDoesNotEchoTheConnectionsToken(t *testing.T) {
	tokenPath := writeFile(t, t.TempDir(), "token", "marker-token")
	echo := afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusForbidden)
	})
	client, err := NewClient(&rest.Config{
		Host: "http://localhost", Transport: echo,
		WrapTransport: func(next http.RoundTripper) http.RoundTripper { return bearerTransport{tokenFile(tokenPath), next} },
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.Get(t.Context(), gear); err == nil || !strings.Contains(err.Error(), "refused Bearer <hidden>") {
		t.Errorf("got %v", err)
	}
}
