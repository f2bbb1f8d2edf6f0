package sandbox

import (
	"net/http"
	"time"
)

func planePath(group, name string) string {
	return "/apis/spaces.upbound.io/v1beta1/namespaces/" + group + "/controlplanes/" + name + "/k8s"
}

// router serves every plane under one host name, at the path that Spaces uses.
func (sp *Spaces) router() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc(planePath("{group}", "{name}")+"/", func(w http.ResponseWriter, req *http.Request) {
		group, name := req.PathValue("group"), req.PathValue("name")
		sp.Routed.Add(1)
		sp.mu.Lock()
		var p plane
		if known := sp.planes[group+"/"+name]; known != nil {
			p = *known
		}
		delay := sp.behaviour(group + "/" + name).APIAfter
		sp.mu.Unlock()

		if p.api == nil || p.readyAt.IsZero() || time.Since(p.readyAt) < delay {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		// Spaces also admits the host's identities. Any other token, such as a service account's, is the plane's own API server's to judge.
		if token := bearer(req); token == p.token || token == sp.host.Token {
			req.Header.Set("Authorization", "Bearer "+p.api.Token)
		}
		http.StripPrefix(planePath(group, name), sp.sandbox.forwardTo(p.api.URL)).ServeHTTP(w, req)
	})
	return mux
}
