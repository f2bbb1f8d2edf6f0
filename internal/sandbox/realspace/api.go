package realspace

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// api sends single requests. The provider's client would hide the very answers that the probes are about.
type api struct {
	client *http.Client
	url    string
}

func newAPI(connection kube.Connection) (api, error) {
	config, err := connection.RESTConfig()
	if err != nil {
		return api{}, err
	}
	config.Timeout = 30 * time.Second
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return api{}, err
	}
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return api{client, config.Host}, nil
}

type request struct {
	method, path, contentType, accept string
	body                              kube.Fields
}

func get(path string) request { return request{method: http.MethodGet, path: path} }

func mergePatch(path string, patch kube.Fields) request {
	return request{method: http.MethodPatch, path: path, contentType: "application/merge-patch+json", body: patch}
}

// answer has no body if that was not a JSON object.
type answer struct {
	code int
	body kube.Fields
}

func (a answer) ok() bool { return a.code/100 == 2 }

// String leaves out the body, which a gateway may fill with the request's credential.
func (a answer) String() string { return fmt.Sprintf("HTTP %d", a.code) }

func (a api) send(ctx context.Context, r request) (answer, error) {
	var body []byte
	if r.body != nil {
		var err error
		if body, err = json.Marshal(r.body); err != nil {
			return answer{}, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, r.method, a.url+r.path, strings.NewReader(string(body)))
	if err != nil {
		return answer{}, err
	}
	for name, value := range map[string]string{"Content-Type": r.contentType, "Accept": r.accept} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	got := answer{code: resp.StatusCode}
	_ = json.NewDecoder(resp.Body).Decode(&got.body) // What a gateway sends need not be JSON.
	return got, nil
}

// read is send for a GET that has to succeed.
func (a api) read(ctx context.Context, path string) (kube.Fields, error) {
	got, err := a.send(ctx, get(path))
	if err == nil && !got.ok() {
		err = fmt.Errorf("GET %s: %s", path, got)
	}
	return got.body, err
}
