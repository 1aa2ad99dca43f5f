package random

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"slices"
	"text/template"

	rehook "rehook.dev/sdk"
)

// A Certificate has both parts as PEM.
type Certificate struct{ Cert, Key string }

var algorithms = map[string]rehook.KeyAlgorithm{"": rehook.RSA2048, "rsa": rehook.RSA2048, "ecdsa": rehook.ECDSAP256, "ed25519": rehook.Ed25519}

type request struct {
	Name       string
	IPs, Hosts []any
	Days       int
	IsCA       bool
	// Issuer is nil if it signs itself.
	Issuer *Certificate `json:"-"`
	// Key is empty if one is to be generated.
	Key string
}

func (d *drawing) addCertificates(all template.FuncMap) {
	all["genPrivateKey"] = func(algorithm string) (string, error) {
		known, isKnown := algorithms[algorithm]
		if !isKnown {
			return "", fmt.Errorf("there is no key type %q here; use rsa, ecdsa or ed25519", algorithm)
		}
		drawn, entry := d.next("genPrivateKey " + algorithm)
		return d.keyOf(drawn, entry, known), nil
	}
	all["buildCustomCert"] = func(cert, key string) (Certificate, error) {
		certText, badCert := base64.StdEncoding.DecodeString(cert)
		keyText, badKey := base64.StdEncoding.DecodeString(key)
		return Certificate{string(certText), string(keyText)}, errors.Join(badCert, badKey)
	}
	authority := func(name string, days int, key string) (Certificate, error) {
		return d.certificate("genCA", request{Name: name, Days: days, IsCA: true, Key: key})
	}
	alone := func(name string, ips, hosts []any, days int, key string) (Certificate, error) {
		return d.certificate("genSelfSignedCert", request{name, ips, hosts, days, false, nil, key})
	}
	signed := func(name string, ips, hosts []any, days int, ca Certificate, key string) (Certificate, error) {
		return d.certificate("genSignedCert", request{name, ips, hosts, days, false, &ca, key})
	}
	all["genCAWithKey"], all["genSelfSignedCertWithKey"], all["genSignedCertWithKey"] = authority, alone, signed
	all["genCA"] = func(name string, days int) (Certificate, error) { return authority(name, days, "") }
	all["genSelfSignedCert"] = func(name string, ips, hosts []any, days int) (Certificate, error) {
		return alone(name, ips, hosts, days, "")
	}
	all["genSignedCert"] = func(name string, ips, hosts []any, days int, ca Certificate) (Certificate, error) {
		return signed(name, ips, hosts, days, ca, "")
	}
}

// keyOf gives a marker until the host has generated the key. In the sandbox, RSA would take seconds.
func (d *drawing) keyOf(drawn *draw, entry *Entry, algorithm rehook.KeyAlgorithm) string {
	if entry == nil {
		return drawn.marker(keyPart)
	} else if entry.Key != "" {
		return entry.Key
	}
	if entry.KeyName == "" {
		if d.Ledger.Keys == nil {
			d.Ledger.Keys = map[string]rehook.KeyAlgorithm{}
		}
		entry.KeyName = fmt.Sprint("key-", len(d.Ledger.Keys))
		d.Ledger.Keys[entry.KeyName] = algorithm
	}
	text := d.Generated(entry.KeyName)
	if text == "" {
		d.AwaitsKeys = true
		return drawn.marker(keyPart)
	}
	if algorithm == rehook.ECDSAP256 {
		if key, err := parseKey(text); err == nil {
			der, _ := x509.MarshalECPrivateKey(key.(*ecdsa.PrivateKey))
			return encode("EC PRIVATE KEY", der)
		}
	}
	return text
}

// certificate issues it again, under the same key, when the request changes or a third of its life is left.
func (d *drawing) certificate(function string, wanted request) (Certificate, error) {
	drawn, entry := d.next(function)
	markers := Certificate{drawn.marker(valuePart), drawn.marker(keyPart)}
	if entry == nil {
		return markers, nil
	}
	inputs := []any{wanted}
	if wanted.Issuer != nil {
		inputs = append(inputs, wanted.Issuer.Cert)
	}
	hash, old := rehook.ShortHash(inputs), parseCertificate(entry.Value)
	isFresh := old != nil && old.NotAfter.Sub(d.Now) > old.NotAfter.Sub(old.NotBefore)/3
	isKept := isFresh && (entry.Inputs == hash || (entry.Inputs == "" && wanted.isMetBy(old)))
	key := wanted.Key
	// A chart seldom stores its authority's key, so one that was taken over has none.
	if key == "" && !(isKept && entry.Key == "" && entry.KeyName == "") {
		key = d.keyOf(drawn, entry, rehook.RSA2048)
	}
	if !isKept {
		if wanted.Issuer != nil && wanted.Issuer.Key == "" {
			d.replaceAuthority(wanted.Issuer.Cert)
		}
		if d.AwaitsKeys {
			return markers, nil
		}
		cert, err := d.issue(wanted, key, entry)
		if err != nil {
			return Certificate{}, err
		}
		entry.Value = cert
	}
	entry.Inputs = hash
	return Certificate{entry.Value, key}, nil
}

// replaceAuthority has one that cannot sign made anew.
func (d *drawing) replaceAuthority(cert string) {
	for _, entry := range d.Ledger.Entries {
		if entry.Value == cert {
			entry.Value = ""
			d.keyOf(&draw{}, entry, rehook.RSA2048)
		}
	}
}

func (r request) isMetBy(cert *x509.Certificate) bool {
	lacks := func(host any) bool {
		name := fmt.Sprint(host)
		return !slices.Contains(cert.DNSNames, name) && cert.VerifyHostname(name) != nil
	}
	if r.Issuer != nil {
		if issuer := parseCertificate(r.Issuer.Cert); issuer == nil || cert.CheckSignatureFrom(issuer) != nil {
			return false
		}
	}
	return !slices.ContainsFunc(r.Hosts, lacks) && !slices.ContainsFunc(r.IPs, lacks)
}

func (d *drawing) issue(wanted request, keyText string, entry *Entry) (string, error) {
	key, err := parseKey(keyText)
	if err != nil {
		return "", err
	}
	random := d.stream(entry, d.Now.String())
	cert := &x509.Certificate{
		SerialNumber: new(big.Int).SetUint64(random.Uint64() | 1),
		Subject:      pkix.Name{CommonName: wanted.Name},
		NotBefore:    d.Now, NotAfter: d.Now.AddDate(0, 0, wanted.Days),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:        wanted.IsCA, BasicConstraintsValid: true,
	}
	if wanted.IsCA {
		cert.KeyUsage |= x509.KeyUsageCertSign
	}
	for _, host := range wanted.Hosts {
		cert.DNSNames = append(cert.DNSNames, fmt.Sprint(host))
	}
	for _, text := range wanted.IPs {
		address := net.ParseIP(fmt.Sprint(text))
		if address == nil {
			return "", fmt.Errorf("%v is no IP address", text)
		}
		cert.IPAddresses = append(cert.IPAddresses, address)
	}
	issuer, signer := cert, key
	if wanted.Issuer != nil {
		if signer, err = parseKey(wanted.Issuer.Key); err != nil {
			return "", fmt.Errorf("the authority's key: %w", err)
		} else if issuer = parseCertificate(wanted.Issuer.Cert); issuer == nil {
			return "", errors.New("the authority's certificate is not one in PEM")
		}
	}
	der, err := x509.CreateCertificate(random, cert, issuer, key.Public(), signer)
	return encode("CERTIFICATE", der), err
}

func encode(label string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}))
}

func parseCertificate(text string) (cert *x509.Certificate) {
	if block, _ := pem.Decode([]byte(text)); block != nil {
		cert, _ = x509.ParseCertificate(block.Bytes)
	}
	return cert
}

func parseKey(text string) (crypto.Signer, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("it is no private key in PEM")
	}
	switch block.Type {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(block.Bytes)
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	if signer, signs := key.(crypto.Signer); signs {
		return signer, nil
	}
	return nil, errors.Join(errors.New("it is no key that can sign"), err)
}
