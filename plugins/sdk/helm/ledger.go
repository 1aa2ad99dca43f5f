package helm

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"rehook.dev/helm/chart"
	"rehook.dev/helm/random"
	rehook "rehook.dev/sdk"
)

const ledgerKey = "ledger.json"

// ledgerRef is the child Secret that has the release's random values. The kind is in the name, since releases of two charts may share theirs.
func (r *release) ledgerRef() rehook.Ref {
	return secrets.Named(r.parent.Name + "." + strings.ToLower(r.Kind.Kind) + ".random")
}

func (r *release) readLedger() (*random.Session, error) {
	var secret struct{ Data map[string][]byte }
	stored := &random.Ledger{}
	if child := r.seen.Child(r.ledgerRef()); child != nil {
		// With no right to the data, the chart draws nothing any more, and the Secret is kept as it is.
		if child.Decode(&secret) == nil && secret.Data[ledgerKey] != nil {
			if err := json.Unmarshal(secret.Data[ledgerKey], stored); err != nil {
				return nil, rehook.Permanent("InvalidObject", "the Secret %s is damaged; restore it, or delete it: %v", child.Ref.Name, err)
			}
		}
	}
	seed := make([]byte, 32)
	rand.Read(seed)
	return &random.Session{
		Ledger: stored, Seed: seed, Now: r.seen.Now(), Live: r.live,
		Current:   func() string { return r.engine.Current },
		Generated: func(name string) string { return string(secret.Data[name]) },
	}, nil
}

// addLedger comes before all else, so that no value is in use before it is on record.
func (r *release) addLedger() {
	stored, ref := r.ledger.Ledger, r.ledgerRef()
	if stored.Copies = r.copies; len(stored.Entries) == 0 && len(stored.Copies) == 0 {
		if r.seen.Child(ref) != nil {
			r.keep(ref)
		}
		return
	}
	text, _ := json.Marshal(stored)
	child := r.apply(Object{Manifest: chart.Table{
		"apiVersion": "v1", "kind": "Secret", "metadata": chart.Table{"name": ref.Name},
		"type": "helm.rehook.dev/random", "data": chart.Table{ledgerKey: text},
	}})
	for _, name := range slices.Sorted(maps.Keys(stored.Keys)) {
		child.KeyPairs = append(child.KeyPairs, rehook.KeyPair{PrivateKey: name, PublicKey: name + ".pub", Algorithm: stored.Keys[name]})
	}
	if r.ledger.AwaitsKeys {
		child.Readiness = rehook.Readiness{State: rehook.Pending, Why: "its keys are being generated"}
	}
}
