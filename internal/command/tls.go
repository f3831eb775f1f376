package command

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"os"

	"software.sslmate.com/src/go-pkcs12"
)

// certificateFlags give the API its certificate, and say which members to trust.
type certificateFlags struct {
	CertFile         string `name:"ssl_cert_file" placeholder:"FILE" help:"PEM certificate and its chain, for HTTPS."`
	KeyFile          string `name:"ssl_key_file" placeholder:"FILE" help:"PEM private key of that certificate."`
	Keystore         string `name:"ssl_keystore_path" placeholder:"FILE" help:"PKCS#12 keystore, in place of the two PEM files."`
	KeystorePassword string `name:"ssl_keystore_password" placeholder:"PASSWORD" help:"Password of the keystore."`
	CAFile           string `name:"ssl_ca_file" placeholder:"FILE" help:"PEM authorities for other members' certificates, besides this one's chain. Default: the system's."`
	IgnoreHostname   bool   `name:"leader_proxy_ssl_ignore_hostname" help:"Accept any name in the leader's certificate. The system's authorities then do not count."`
}

// identity is what a member shows, and the settings with which it calls the others.
type identity struct {
	own    tls.Certificate
	client *tls.Config
}

// follow returns the settings for serving and for calling other members, or nil if there is no certificate.
// Each new connection gets what the files hold then.
func (f *certificateFlags) follow(log *slog.Logger) (server *tls.Config, client func() *tls.Config, err error) {
	if f.CertFile == "" && f.KeyFile == "" && f.Keystore == "" {
		return nil, nil, nil
	}
	files, err := newReloading("the certificate for HTTPS", log, f.load, f.CertFile, f.KeyFile, f.Keystore, f.CAFile)
	if err != nil {
		return nil, nil, err
	}
	server = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &files.get().own, nil }}
	return server, func() *tls.Config { return files.get().client }, nil
}

func (f *certificateFlags) load() (loaded *identity, err error) {
	loaded = new(identity)
	switch {
	case f.Keystore == "":
		loaded.own, err = loadKeyPair("", f.CertFile, f.KeyFile)
	case f.CertFile != "" || f.KeyFile != "":
		err = badFlagf("give either --ssl_keystore_path, or --ssl_cert_file and --ssl_key_file")
	default:
		loaded.own, err = loadKeystore(f.Keystore, f.KeystorePassword)
	}
	if err == nil {
		loaded.client, err = f.trust(loaded.own)
	}
	return loaded, err
}

// trust includes our own chain, as Marathon trusts its keystore: members often share one certificate.
func (f *certificateFlags) trust(own tls.Certificate) (*tls.Config, error) {
	roots, err := x509.NewCertPool(), error(nil)
	if f.CAFile != "" {
		roots, err = loadAuthorities("", f.CAFile)
	} else if !f.IgnoreHostname {
		roots, err = x509.SystemCertPool()
	}
	if err != nil {
		return nil, err
	}
	for _, raw := range own.Certificate {
		certificate, err := x509.ParseCertificate(raw)
		if err != nil {
			return nil, badFlagf("a certificate in the chain for HTTPS cannot be read: %v", err)
		}
		roots.AddCert(certificate)
	}
	if !f.IgnoreHostname {
		return &tls.Config{RootCAs: roots}, nil
	}
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(peer tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range peer.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := peer.PeerCertificates[0].Verify(options)
		return err
	}}, nil
}

func loadKeystore(path, password string) (tls.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return tls.Certificate{}, badFlagf("--ssl_keystore_path: %v", err)
	}
	key, leaf, chain, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return tls.Certificate{}, badFlagf("--ssl_keystore_path: %v; check --ssl_keystore_password, and convert a JKS file with "+
			"`keytool -importkeystore -srckeystore OLD -destkeystore NEW -deststoretype pkcs12`", err)
	}
	own := tls.Certificate{Certificate: [][]byte{leaf.Raw}, PrivateKey: key, Leaf: leaf}
	for _, certificate := range chain {
		own.Certificate = append(own.Certificate, certificate.Raw)
	}
	return own, nil
}

func loadKeyPair(prefix, certFile, keyFile string) (tls.Certificate, error) {
	if certFile == "" || keyFile == "" {
		return tls.Certificate{}, badFlagf("--%sssl_cert_file and --%[1]sssl_key_file go together", prefix)
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return pair, badFlagf("--%sssl_cert_file and --%[1]sssl_key_file: %v", prefix, err)
	}
	return pair, nil
}

func loadAuthorities(prefix, file string) (*x509.CertPool, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, badFlagf("--%sssl_ca_file: %v", prefix, err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, badFlagf("--%sssl_ca_file: %s holds no PEM certificate", prefix, file)
	}
	return pool, nil
}

// clientTLSFlags secure the connections to Mesos or to ZooKeeper.
type clientTLSFlags struct {
	On       bool   `name:"ssl" help:"Connect with TLS. Any of the next three flags implies it."`
	CAFile   string `name:"ssl_ca_file" placeholder:"FILE" help:"PEM authorities to trust. Default: the system's."`
	CertFile string `name:"ssl_cert_file" placeholder:"FILE" help:"PEM client certificate."`
	KeyFile  string `name:"ssl_key_file" placeholder:"FILE" help:"PEM private key of that certificate."`
}

// config returns nil for plain connections. prefix is that of the flags' names.
func (f *clientTLSFlags) config(prefix string, log *slog.Logger) (config *tls.Config, err error) {
	if *f == (clientTLSFlags{}) {
		return nil, nil
	}
	config = new(tls.Config)
	if f.CAFile != "" {
		config.RootCAs, err = loadAuthorities(prefix, f.CAFile)
	}
	if err == nil && (f.CertFile != "" || f.KeyFile != "") {
		var files *reloading[tls.Certificate]
		load := func() (tls.Certificate, error) { return loadKeyPair(prefix, f.CertFile, f.KeyFile) }
		files, err = newReloading("the certificate of --"+prefix+"ssl_cert_file", log, load, f.CertFile, f.KeyFile)
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return new(files.get()), nil }
	}
	return config, err
}
