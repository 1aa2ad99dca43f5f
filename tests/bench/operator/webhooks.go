package main

import (
	"context"
	"crypto/tls"
	"net/netip"

	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func serveWebhooks(version schema.GroupVersion, address string) error {
	endpoint, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	certificate, key, err := cert.GenerateSelfSignedCertKey(endpoint.Addr().String(), nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return err
	}
	ctx := ctrl.SetupSignalHandler()
	if err := register(ctx, version, address, certificate); err != nil {
		return err
	}

	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(version, &Shelf{})
	usePair := func(config *tls.Config) {
		config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	server := webhook.NewServer(webhook.Options{
		Host: endpoint.Addr().String(), Port: int(endpoint.Port()), TLSOpts: []func(*tls.Config){usePair},
	})
	server.Register("/mutate", admission.WithCustomDefaulter(scheme, &Shelf{}, shelfRules{}))
	server.Register("/validate", admission.WithCustomValidator(scheme, &Shelf{}, shelfRules{}))
	return server.Start(ctx)
}

func register(ctx context.Context, version schema.GroupVersion, address string, authority []byte) error {
	api, err := client.New(ctrl.GetConfigOrDie(), client.Options{})
	if err != nil {
		return err
	}
	at := func(path string) registration.WebhookClientConfig {
		return registration.WebhookClientConfig{URL: new("https://" + address + path), CABundle: authority}
	}
	rules := []registration.RuleWithOperations{{
		Operations: []registration.OperationType{registration.Create, registration.Update},
		Rule: registration.Rule{
			APIGroups: []string{version.Group}, APIVersions: []string{version.Version}, Resources: []string{"shelves"},
		},
	}}
	name, metadata := "shelves."+version.Group, metav1.ObjectMeta{Name: version.Group}
	none, reviews := new(registration.SideEffectClassNone), []string{"v1"}
	err = api.Create(ctx, &registration.MutatingWebhookConfiguration{
		ObjectMeta: metadata,
		Webhooks: []registration.MutatingWebhook{
			{Name: name, ClientConfig: at("/mutate"), Rules: rules, SideEffects: none, AdmissionReviewVersions: reviews},
		},
	})
	if err != nil {
		return err
	}
	return api.Create(ctx, &registration.ValidatingWebhookConfiguration{
		ObjectMeta: metadata,
		Webhooks: []registration.ValidatingWebhook{
			{Name: name, ClientConfig: at("/validate"), Rules: rules, SideEffects: none, AdmissionReviewVersions: reviews},
		},
	})
}
