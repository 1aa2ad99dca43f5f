package tests

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"rehook.dev/helm/chart"
)

const ledger = "Secret/a.shop.random"

func newKey(t *testing.T) string {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}

// login makes a Secret of lines such as `key: pipeline`.
func login(preamble string, lines ...string) string {
	for i, line := range lines {
		key, pipeline, _ := strings.Cut(line, ": ")
		lines[i] = "  " + key + ": {{ " + pipeline + " | b64enc }}"
	}
	return preamble + "\n" + manifest("Secret", "login", append([]string{"data:"}, lines...)...)
}

func TestValuesOutliveAVersionThatDrawsOthersInAnotherOrderAndFile(t *testing.T) {
	first := files{"a.yaml": login("{{ $p := randAlphaNum 16 }}", "password: $p", `url: printf "db://u:%s@db" $p`, "hashed: randAlpha 9 | sha256sum", "id: uuidv4", "auth: htpasswd `u` $p")}
	c := newCluster(t, first)
	c.settle()
	values := func() string {
		return c.secret("login", "password") + c.secret("login", "hashed") + c.secret("login", "auth")
	}
	before, password, id := values(), c.secret("login", "password"), c.secret("login", "id")
	same(t, len(password), 16)
	same(t, c.secret("login", "url"), "db://u:"+password+"@db")
	same(t, bcrypt.CompareHashAndPassword([]byte(c.secret("login", "auth")[2:]), []byte(password)), nil)

	c.swap(files{"b.yaml": login("{{ $n := randAlphaNum 16 }}{{ $h := randAlpha 9 }}{{ $p := randAscii 32 }}", "new: $n", "password: $p", "hashed: sha256sum $h", `url: printf "new://%s" $p`, "auth: htpasswd `u` $p")})
	c.settle()
	same(t, values(), before)
	same(t, c.secret("login", "url"), "new://"+password)
	same(t, c.secret("login", "new") == password, false)

	c.swap(first)
	c.settle()
	same(t, values(), before)
	same(t, c.secret("login", "id"), id)
}

func TestAValueFollowsItsRenamedKeyAndReturnsWithItsSecret(t *testing.T) {
	c := newCluster(t, files{"a.yaml": login("", "old: randAlphaNum 16")})
	c.settle()
	password := c.secret("login", "old")
	c.swap(files{"b.yaml": login("", "new: randAlphaNum 16")})
	c.settle()
	same(t, c.secret("login", "new"), password)
	for _, lost := range []string{"Secret/login", ledger} {
		delete(c.children, lost)
		c.settle()
		same(t, c.secret("login", "new"), password)
	}
}

func TestAnEditToTheSecretIsTakenUpEverywhere(t *testing.T) {
	c := newCluster(t, files{"a.yaml": login("{{ $p := randAlphaNum 16 }}", "password: $p", `url: printf "db://%s" $p`)})
	c.settle()
	c.children["Secret/login"]["data"].(chart.Table)["password"] = base64.StdEncoding.EncodeToString([]byte("rotated"))
	c.settle()
	same(t, c.secret("login", "url"), "db://rotated")
}

func TestValuesCannotPickUpAStrangersPassword(t *testing.T) {
	c := newCluster(t, files{"a.yaml": login("{{ $p := randAlphaNum 16 }}", "password: $p") + manifest("Service", "web", "  labels: {copy: {{ $p }} }")})
	c.others["Secret/login"] = chart.Table{"apiVersion": "v1", "kind": "Secret", "metadata": chart.Table{"name": "login", "namespace": "store"}, "data": chart.Table{"password": "dGhlaXJz"}}
	c.settle()
	same(t, len(chart.At[string](c.children["Service/web"], "metadata", "labels", "copy")), 16)
}

func TestAChartThatLooksUpItsOwnSecretNeitherRollsNorLoops(t *testing.T) {
	found := `{{ $old := lookup "v1" "Secret" .Release.Namespace "login" }}`
	c := newCluster(t, files{
		"a.yaml": login(found, `password: dig "data" "password" "" $old | b64dec | default (randAlphaNum 16)`),
		"b.yaml": manifest("Deployment", "web", `spec: {sum: "{{ include (print .Template.BasePath "/a.yaml") . | sha256sum }}", at: "{{ now }}"}`),
		"c.yaml": `{{ if not (lookup "v1" "ConfigMap" .Release.Namespace "once") }}` + "\n" + manifest("ConfigMap", "once") + "{{ end }}",
	})
	c.call()
	c.apply()
	first := chart.At[string](c.children["Deployment/web"], "spec", "sum")
	c.settle()
	same(t, chart.At[string](c.children["Deployment/web"], "spec", "sum"), first)
	c.expectChildren("ConfigMap/once Deployment/web " + ledger + " Secret/login")
}

var withCertificate = files{"/values.yaml": "host: one", "a.yaml": login(
	`{{ $ca := genCA "ca" 3650 }}{{ $own := genSignedCert "web" nil (list .Values.host) 90 $ca }}`,
	"ca.crt: $ca.Cert", "tls.crt: $own.Cert", "tls.key: $own.Key", "password: randAlphaNum 12",
) + manifest("Service", "web")}

func (c *cluster) verify(host string) {
	c.t.Helper()
	pair, err := tls.X509KeyPair([]byte(c.secret("login", "tls.crt")), []byte(c.secret("login", "tls.key")))
	if err != nil {
		c.t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.secret("login", "ca.crt")))
	if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: c.now}); err != nil {
		c.t.Error(err)
	}
}

func TestACertificateIsIssuedAgainOnlyForANewNameOrItsAge(t *testing.T) {
	c := newCluster(t, withCertificate)
	c.call()
	c.apply()
	c.expectChildren(ledger)
	c.settle()
	c.verify("one")
	authority, key, first := c.secret("login", "ca.crt"), c.secret("login", "tls.key"), c.secret("login", "tls.crt")
	c.spec = chart.Table{"other": true}
	c.settle()
	same(t, c.secret("login", "tls.crt"), first)

	c.spec = chart.Table{"host": "two"}
	c.settle()
	c.verify("two")
	c.now = c.now.AddDate(0, 0, 89)
	c.settle()
	c.now = c.now.AddDate(0, 0, 30)
	c.verify("two")
	same(t, c.secret("login", "ca.crt")+c.secret("login", "tls.key"), authority+key)
}

func TestATakeoverKeepsEachValueAndRunsNoHook(t *testing.T) {
	old := newCluster(t, withCertificate)
	old.settle()
	delete(old.children, ledger)
	hooked := files{"hook.yaml": hook("Job", "init", "pre-install,pre-upgrade", 0, "")}
	for name, text := range withCertificate {
		hooked[name] = text
	}
	c := newCluster(t, hooked)
	c.others = old.children
	c.settle()
	c.expectChildren("")

	c.others = nil
	c.children = map[string]chart.Table{"Secret/login": chart.Copy(old.children["Secret/login"]), "Service/web": old.children["Service/web"]}
	c.settle()
	c.expectChildren(ledger + " Secret/login Service/web")
	for _, key := range []string{"ca.crt", "tls.crt", "tls.key", "password"} {
		same(t, c.secret("login", key), old.secret("login", key))
	}

	// The authority's key was never stored, so the renewal needs a new one.
	c.now = c.now.AddDate(0, 0, 89)
	c.settle()
	c.now = c.now.AddDate(0, 0, 30)
	c.verify("one")
}

func TestASecretThatTheChartLooksUpComesBackAfterAnUpgrade(t *testing.T) {
	prelude := `{{ $old := (lookup "v1" "Secret" .Release.Namespace "login").data | default dict }}{{ $ca := genCA "ca" 365 }}` +
		`{{ if and .Release.IsUpgrade (not $old) }}{{ fail "give the old password" }}{{ end }}`
	c := newCluster(t, files{"a.yaml": login(prelude,
		`password: get $old "password" | b64dec | default (randAlphaNum 16)`, `ca.crt: get $old "ca.crt" | b64dec | default $ca.Cert`)})
	c.settle()
	before := c.secret("login", "password") + c.secret("login", "ca.crt")
	c.spec = chart.Table{"other": true}
	c.settle()
	same(t, c.has(ledger, "key-1"), false)
	delete(c.children, "Secret/login")
	c.settle()
	same(t, c.secret("login", "password")+c.secret("login", "ca.crt"), before)
}

func TestASecretThatIsMadeOnlyWhileAbsentComesBack(t *testing.T) {
	c := newCluster(t, files{"a.yaml": `{{ if not (lookup "v1" "Secret" .Release.Namespace "login") }}` + "\n" + login("", "password: randAlphaNum 16") + "{{ end }}"})
	c.settle()
	password := c.secret("login", "password")
	c.spec = chart.Table{"other": true}
	c.settle()
	delete(c.children, "Secret/login")
	c.settle()
	same(t, c.secret("login", "password"), password)
}
