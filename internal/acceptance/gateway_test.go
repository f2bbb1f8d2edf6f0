package acceptance

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/util/cert"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// gateway is a way into the shared plane that no provider block knows of. It has a CA of its own, in the
// workspace's file gateway.pem, and lets in only the token or client certificate that was issued last.
type gateway struct {
	*httptest.Server
	w        *world
	accepted atomic.Value
}

func (w *world) newGateway() *gateway {
	g := &gateway{w: w}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(platform.CA()))
	forward := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(must(url.Parse(plane.URL))(w))
			r.Out.Header.Set("Authorization", "Bearer "+plane.Token)
		},
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		presented := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
		if certificates := req.TLS.PeerCertificates; len(certificates) > 0 {
			presented = string(certificates[0].Raw) // The handshake has shown that the client holds its key.
		}
		if presented == g.accepted.Load() {
			forward.ServeHTTP(rw, req)
		} else {
			sandbox.Refuse(rw, http.StatusUnauthorized)
		}
	}))
	g.EnableHTTP2 = true
	g.TLS = &tls.Config{ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS12}
	g.Config.ErrorLog = forward.ErrorLog
	g.StartTLS()
	w.Cleanup(g.die)
	w.file("gateway.pem", g.ca())
	return g
}

func (g *gateway) ca() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.Certificate().Raw}))
}

// die does not wait for open watches, as httptest's Close would.
func (g *gateway) die() { _ = g.Config.Close() }

// issueToken writes the workspace's file token.
func (g *gateway) issueToken(suffix string) string {
	token := sandbox.Marker + suffix
	g.accepted.Store(token)
	g.w.file("token", token+"\n")
	return token
}

// issueCertificate writes the workspace's files client.crt and client.key. PEM allows text before a block,
// which is how they come to have the marker.
func (g *gateway) issueCertificate() {
	certificate, key, err := cert.GenerateSelfSignedCertKey("argocd", nil, nil)
	g.w.ok(err)
	leaf, _ := pem.Decode(certificate)
	g.accepted.Store(string(leaf.Bytes))
	g.w.file("client.crt", sandbox.Marker+"\n"+string(certificate))
	g.w.file("client.key", sandbox.Marker+"\n"+string(key))
}

// behindProxy starts a proxy that asks for a password and leads only to the gateway. It writes the proxy's
// URL to the workspace's file proxy, and returns it with a count of the tunnels.
func (g *gateway) behindProxy() (string, *atomic.Int32) {
	const login = "argocd:" + sandbox.Marker
	var tunnels atomic.Int32
	target := g.Listener.Addr().String()
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		if req.Host != target || req.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(login)) {
			rw.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		upstream, err := new(net.Dialer).DialContext(req.Context(), "tcp", target)
		if err != nil {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		defer func() { _ = upstream.Close() }()
		client, _, err := http.NewResponseController(rw).Hijack()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		tunnels.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(upstream, client) }()
		_, _ = io.Copy(client, upstream)
	}))
	g.w.Cleanup(proxy.Close)
	proxyURL := strings.Replace(proxy.URL, "://", "://"+login+"@", 1)
	g.w.file("proxy", proxyURL)
	return proxyURL, &tunnels
}
