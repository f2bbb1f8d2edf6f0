package sandbox

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"

	"k8s.io/client-go/util/cert"
)

// authority is the one certificate that every server in a sandbox presents.
type authority struct {
	// bundle holds the certificate and its CA.
	bundle            []byte
	certFile, keyFile string
	keyPair           tls.Certificate
	transport         *http.Transport
}

func newAuthority(dir string) (*authority, error) {
	bundle, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.IPv4(127, 0, 0, 1)}, nil)
	if err != nil {
		return nil, err
	}
	a := &authority{bundle: bundle, certFile: filepath.Join(dir, "tls.crt"), keyFile: filepath.Join(dir, "tls.key")}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	a.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true}
	a.keyPair, err = tls.X509KeyPair(bundle, key)
	return a, errors.Join(err, os.WriteFile(a.certFile, bundle, 0o600), os.WriteFile(a.keyFile, key, 0o600))
}

// CA is the PEM that verifies every server in the sandbox.
func (s *Sandbox) CA() string { return string(s.pki.bundle) }

// Serve runs handler over TLS on loopback until the sandbox closes, and returns its URL.
func (s *Sandbox) Serve(handler http.Handler) string {
	return s.serve(httptest.NewUnstartedServer(handler))
}

// serveAtADistance is Serve for a server that SetRoundTrip moves.
func (s *Sandbox) serveAtADistance(handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.Listener = distantListener{server.Listener, &s.roundTrip}
	return s.serve(server)
}

func (s *Sandbox) serve(server *httptest.Server) string {
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{s.pki.keyPair}, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	// httptest's own Close would wait for open watches.
	_ = s.onClose(func() { _ = server.Config.Close() })
	return server.URL
}
