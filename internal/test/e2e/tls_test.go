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
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/ekiden-mesos/ekiden/internal/test/noderig"
	"github.com/ekiden-mesos/ekiden/internal/test/zkrig"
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

func (i *identity) certificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.certificate.Raw})
}

func (i *identity) keyPEM(t *testing.T) []byte {
	key, err := x509.MarshalPKCS8PrivateKey(i.key)
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func (i *identity) certificateFile(t *testing.T) string { return writeFile(t, i.certificatePEM()) }

func (i *identity) pemFlags(t *testing.T) []string {
	return []string{"--ssl_cert_file", i.certificateFile(t), "--ssl_key_file", writeFile(t, i.keyPEM(t))}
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

func TestTLSToZooKeeperWithAClientCertificate(t *testing.T) {
	authority := issue(t, nil)
	server, client := issue(t, authority), issue(t, authority)
	port, err := zkrig.FreePort()
	if err != nil {
		t.Fatal(err)
	}
	zkrig.StartWith(t, zkrig.Options{Config: []string{
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory", "ssl.clientAuth=need",
		"secureClientPortAddress=127.0.0.1", fmt.Sprint("secureClientPort=", port),
		"ssl.keyStore.type=PEM", "ssl.keyStore.location=" + writeFile(t, slices.Concat(server.keyPEM(t), server.certificatePEM())),
		"ssl.trustStore.type=PEM", "ssl.trustStore.location=" + authority.certificateFile(t),
	}})
	zk, master := fmt.Sprintf("zk://user:hunter2@127.0.0.1:%d/ekiden", port), mesostest.New(t, mesostest.Config{Agents: 1}).URL()
	trust := []string{"--zk_ssl_ca_file", authority.certificateFile(t)}
	mutual := append([]string{"--zk_ssl_cert_file", client.certificateFile(t), "--zk_ssl_key_file", writeFile(t, client.keyPEM(t))}, trust...)

	m := noderig.Start(t, noderig.Options{Master: master, ZK: zk, Args: mutual})
	m.Deploy(t, "/app", sleeper(1))
	backup := append([]string{"backup", filepath.Join(t.TempDir(), "backup"), "--zk", zk}, mutual...)
	if said, err := noderig.Command(t.Context(), t, backup...).CombinedOutput(); err != nil || !strings.Contains(string(said), "apps 1") {
		t.Errorf("backup: %v, %s", err, said)
	}
	if shown := m.Log() + string(m.Must(t, http.MethodGet, "/v2/info", "").Body); strings.Contains(shown, "hunter2") {
		t.Errorf("the password is in the log or /v2/info:\n%s", shown)
	}

	for name, flags := range map[string][]string{"no certificate": trust, "an unknown authority": {"--zk_ssl"}} {
		refused := noderig.Launch(t, noderig.Options{Master: master, ZK: zk, Args: flags})
		noderig.Eventually(t, "a member with "+name+" says why it waits", func() bool { return strings.Contains(refused.Log(), "certificate") })
		refused.Kill()
	}
}
