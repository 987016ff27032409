package server_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/trellis-store/trellis/internal/commands/commandtest"
	"github.com/trellis-store/trellis/internal/server"
)

// selfSigned writes name.crt and name.key, dated to look changed.
func selfSigned(t *testing.T, name string, modified time.Time) tls.Certificate {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	err := errors.Join(keyErr, certErr, marshalErr,
		os.WriteFile(name+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
		os.Chtimes(name+".crt", modified, modified))
	pair, loadErr := tls.LoadX509KeyPair(name+".crt", name+".key")
	if err = errors.Join(err, loadErr); err != nil {
		t.Fatal(err)
	}
	return pair
}

func pingTLS(addr string, trusted tls.Certificate, own *tls.Certificate) bool {
	roots := x509.NewCertPool()
	roots.AddCert(trusted.Leaf)
	conn, err := tls.Dial("tcp", addr, &tls.Config{
		RootCAs:              roots,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own, nil },
	})
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "PING\r\n") // A refusal shows in the read.
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return line == "+PONG\r\n"
}

func TestTLS(t *testing.T) {
	for mode, want := range map[string][3]bool{"yes": {true, false, false}, "optional": {true, true, false}, "no": {true, true, true}} {
		dir, then := t.TempDir(), time.Now().Add(-time.Hour)
		own := filepath.Join(dir, "server")
		first, known, stranger := selfSigned(t, own, then), selfSigned(t, filepath.Join(dir, "known"), then), selfSigned(t, filepath.Join(dir, "stranger"), then)
		probe := listen(t, "tcp", "127.0.0.1:0")
		addr := probe.Addr().String()
		s := commandtest.New(t, 1, "--port", "0", "--tls-port", addr[strings.IndexByte(addr, ':')+1:], "--tls-auth-clients", mode,
			"--tls-cert-file", own+".crt", "--tls-key-file", own+".key", "--tls-ca-cert-file", filepath.Join(dir, "known.crt"))
		_ = probe.Close() // It only reserved the port.
		listeners, err := server.Listen(s.Engine.Config, s.Engine.Logger)
		if err != nil {
			t.Fatal(err)
		}
		go func() { _ = s.Server.Serve(listeners[0]) }() // The pings show whether it serves.

		if got := [3]bool{pingTLS(addr, first, &known), pingTLS(addr, first, &tls.Certificate{}), pingTLS(addr, first, &stranger)}; got != want {
			t.Errorf("tls-auth-clients %s served a known, no and an unknown certificate: %v", mode, got)
		}
		renewed := selfSigned(t, own, time.Now())
		if !pingTLS(addr, renewed, &known) {
			t.Error("the renewed certificate is not used")
		}
		if err := os.WriteFile(own+".crt", nil, 0o600); err != nil || !pingTLS(addr, renewed, &known) {
			t.Errorf("a broken file should leave the last certificate in use: %v", err)
		}
	}
}

func TestHTTPRunsNothing(t *testing.T) {
	s := commandtest.New(t, 1)
	for _, head := range []string{
		"POST / HTTP/1.1\r\nHost: x", "GET /a HTTP/1.1\r\nHost: x", "PUT http://x/ HTTP/1.0", "SET /a HTTP/1.1", "OPTIONS * HTTP/1.1", "host: x",
	} {
		cl := s.Client(head)
		if cl.Serve([]byte(head+"\r\n\r\nSET b 1\r\n"), nil); !cl.Closing() || s.Do("DBSIZE") != "(integer) 0" {
			t.Errorf("%q was not refused", head)
		}
	}
}
