package gitserver

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"strings"
)

// Path is where Handler has the repository.
const Path = "/.git"

// IsPush tells the one request of Git's that changes a repository.
func IsPush(req *http.Request) bool {
	return req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/git-receive-pack")
}

// Handler serves the repository with git http-backend to the clients that accepts lets in.
func (r *Repository) Handler(accepts func(user, password string) bool) (http.Handler, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: append(environment(), "GIT_PROJECT_ROOT="+r.Dir, "GIT_HTTP_EXPORT_ALL=1"),
		Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if user, password, _ := req.BasicAuth(); !accepts(user, password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "wrong credentials", http.StatusUnauthorized)
			return
		}
		// CGI needs the body's length, which git does not send with a large one.
		body, err := io.ReadAll(req.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		req = req.Clone(req.Context())
		req.Body, req.ContentLength, req.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		if IsPush(req) {
			r.receive(req.Context(), func() { backend.ServeHTTP(w, req) })
		} else {
			backend.ServeHTTP(w, req)
		}
	}), nil
}
