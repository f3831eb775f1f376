package probe

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/ekiden-mesos/ekiden/scheduler/spec"
)

func TestACertificateWithANegativeSerialNumberPasses(t *testing.T) {
	key, template := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), &x509.Certificate{SerialNumber: big.NewInt(0x7abbccdd)}
	raw, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	// Go makes no such certificate, and a probe does not look at the signature.
	raw = bytes.Replace(raw, []byte{0x7a, 0xbb, 0xcc, 0xdd}, []byte{0x8a, 0xbb, 0xcc, 0xdd}, 1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Listener = tls.NewListener(server.Listener, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{raw}, PrivateKey: key}}})
	server.Start()
	defer server.Close()
	address := server.Listener.Addr().String()
	conn, err := net.DialTimeout("tcp", address, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := (client{}).get(conn, &target{protocol: spec.HTTPS, address: address}); err != nil {
		t.Error(err)
	}
}
