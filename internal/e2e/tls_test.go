package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/ekiden-mesos/ekiden/internal/testrig/noderig"
	"github.com/ekiden-mesos/ekiden/internal/testrig/zkrig"
	"github.com/ekiden-mesos/ekiden/mesosclient/mesostest"
)

type identity struct {
	key         *ecdsa.PrivateKey
	certificate *x509.Certificate
}

// issue returns a certificate for 127.0.0.1 from the authority, or a new authority if that is nil.
func issue(t *testing.T, authority *identity) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter: time.Now().Add(time.Hour), IsCA: authority == nil, BasicConstraintsValid: true,
	}
	if authority == nil {
		authority = &identity{key, template}
	}
	raw, err := x509.CreateCertificate(rand.Reader, template, authority.certificate, key.Public(), authority.key)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := x509.ParseCertificate(raw)
	if err != nil {
		t.Fatal(err)
	}
	return &identity{key, certificate}
}

func (i *identity) certificateFile(t *testing.T) string {
	return writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.certificate.Raw}))
}

func (i *identity) pemFlags(t *testing.T) []string {
	key, err := x509.MarshalPKCS8PrivateKey(i.key)
	if err != nil {
		t.Fatal(err)
	}
	return []string{"--ssl_cert_file", i.certificateFile(t), "--ssl_key_file", writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}
}

func (i *identity) keystoreFlags(t *testing.T, authority *identity) []string {
	keystore, err := pkcs12.Modern.Encode(i.key, i.certificate, []*x509.Certificate{authority.certificate}, "changeit")
	if err != nil {
		t.Fatal(err)
	}
	return []string{"--ssl_keystore_path", writeFile(t, keystore), "--ssl_keystore_password", "changeit"}
}

func TestTLSBetweenMembers(t *testing.T) {
	zk, cluster := zkrig.Shared(t).URL(zkrig.FreshPath()), mesostest.New(t, mesostest.Config{Agents: 1})
	authority, roots := issue(t, nil), x509.NewCertPool()
	roots.AddCert(authority.certificate)
	start := func(flags []string, more ...string) *noderig.Member {
		port, err := zkrig.FreePort()
		if err != nil {
			t.Fatal(err)
		}
		flags = append(append(flags, more...), "--disable_http", "--https_port", strconv.Itoa(port))
		m := noderig.Launch(t, noderig.Options{Master: cluster.URL(), ZK: zk, Credentials: "user:secret", Args: flags})
		m.URL, m.HTTP.Transport = fmt.Sprint("https://127.0.0.1:", port), &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
		m.AwaitReady(t)
		return m
	}
	// The leader goes by a name that is not in its certificate.
	leader := start(issue(t, authority).pemFlags(t), "--hostname", "localhost")
	leader.Deploy(t, "/app", sleeper(1))
	if _, err := net.Dial("tcp", leader.Addr); err == nil {
		t.Error("the HTTP port is open")
	}
	for i, c := range []struct {
		name    string
		member  *noderig.Member
		proxies bool
	}{
		{"authority from the keystore", start(issue(t, authority).keystoreFlags(t, authority), "--leader_proxy_ssl_ignore_hostname"), true},
		{"authority from a file", start(issue(t, authority).pemFlags(t), "--ssl_ca_file", authority.certificateFile(t), "--leader_proxy_ssl_ignore_hostname"), true},
		{"wrong name", start(issue(t, authority).keystoreFlags(t, authority)), false},
		{"unknown authority", start(issue(t, authority).pemFlags(t), "--leader_proxy_ssl_ignore_hostname"), false},
	} {
		if response, err := c.member.Do(http.MethodPut, fmt.Sprint("/v2/apps/app", i), sleeper(0)); err != nil || (response.Status == http.StatusCreated) != c.proxies {
			t.Errorf("%s: %v, %v", c.name, response, err)
		}
	}

}
