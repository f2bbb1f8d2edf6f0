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
		b := sp.behaviour(group + "/" + name)
		sp.mu.Unlock()

		if p.api == nil || p.readyAt.IsZero() || time.Since(p.readyAt) < b.APIAfter {
			http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
			return
		}
		// Spaces also admits the host's identities, but not the plane's own service accounts.
		if token := bearer(req); token != p.token && token != sp.host.Token {
			Refuse(w, http.StatusUnauthorized)
			return
		}
		http.StripPrefix(planePath(group, name), sp.asAdministrator(group+"/"+name, p.api, b)).ServeHTTP(w, req)
	})
	return mux
}

// asAdministrator passes a request to a plane's API with the rights of controlplane-admin.
func (sp *Spaces) asAdministrator(id string, api *Cluster, b Behaviour) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		path := req.URL.Path
		if req.Method == http.MethodGet && !b.HidesCrossplane && (path == crossplaneDeployments || path == crossplaneDeployments+"/crossplane") {
			sp.serveCrossplane(w, req, id)
			return
		}
		if b.NoAggregatedDiscovery && (path == "/api" || path == "/apis") {
			req.Header.Set("Accept", "application/json")
		}
		req.Header.Set("Authorization", "Bearer "+api.Token)
		if !b.ClusterAdmin {
			req.Header.Set("Impersonate-User", "upbound:spaces:host:admin")
			req.Header.Set("Impersonate-Group", "upbound:controlplane:admin")
		}
		sp.sandbox.forwardTo(api.URL).ServeHTTP(w, req)
	})
}
