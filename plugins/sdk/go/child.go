package rehook

import "time"

// A Child is one object of the result. Set its fields to say how the host treats it.
type Child struct {
	// These three are set by the method of [Desired] that added it.
	Action   Action
	Manifest string // JSON, unless it is kept.
	Kept     Ref

	// Stages go in rising order, each once all before it are ready, and are removed in reverse.
	Stage uint32
	// ReadyWhenApplied, ReadyWhenCondition and Readiness each replace the host's rules for when it is ready. If
	// several are set, the last counts.
	ReadyWhenApplied   bool
	ReadyWhenCondition string    // This condition is true for its current generation.
	Readiness          Readiness // The hook's own verdict.

	// Disposal is recorded on the child, so clean-up needs no hook.
	Disposal Disposal
	// Shared lets other parents return it too. Each is a plain owner, and it goes with the last of them.
	Shared bool
	// OwnedBy makes an earlier child of this result its controller, in place of the parent.
	OwnedBy Ref
	// AlsoOwnedBy adds plain owners, which keep it alive after the parent is deleted. Each is one of the parent's own
	// owners, an earlier child, or an object that this call looked up.
	AlsoOwnedBy []Ref
	// Adopt takes it over if it exists and has no controller, or if its parent offers it.
	Adopt bool
	// Recreate deletes it and makes it again if a change is refused because a field is immutable. Not for Namespaces,
	// CRDs, volumes, their claims or retained children.
	Recreate bool
	// RecreateKeepingDependents is like Recreate, but what the child owns stays, for the new one to adopt.
	RecreateKeepingDependents bool
	// RollWith makes it change in turn with the others of a group. Not for Secrets.
	RollWith RollingGroup
	// WithStatus applies the status of a contribution too. That needs patch on the status subresource.
	WithStatus bool
	// KeepNulls applies the nulls in a custom resource as values. Without it they are dropped.
	KeepNulls bool
	// InitialOnly has JSON pointers, such as /spec/replicas, to fields that are set once and then left to others.
	InitialOnly []string
	// Slot delays its creation while too many others are unfinished.
	Slot Slot
	// These events are emitted whenever a write ends so. After a failure, the server's message is appended.
	OnCreated, OnUpdated, OnCreateFailed, OnUpdateFailed []Event

	// For a Secret, the host generates these values once, and again whenever RotateOn changes.
	Passwords   []Password
	KeyPairs    []KeyPair
	Certificate *Certificate
	RotateOn    string
	// For a Secret, the host takes these values from HTTP servers, and builds these from other values.
	Fills    []Fill
	Composed []Composed
}

// An Action is what the host does with a child. For something to do once, see [Task].
type Action string

const (
	Apply      Action = "apply"
	Keep       Action = "keep"
	Contribute Action = "contribute"
)

// Disposal is what becomes of a child that is left out, or whose parent is deleted. By default it is deleted, unless
// it is a Namespace, a CRD or a PersistentVolumeClaim.
type Disposal int

const (
	Delete Disposal = iota + 1
	Retain          // It stays, and is no longer a child.
)

// A Slot lets a child be created only while fewer than Limit of the plugin's children in the Pool are unfinished.
type Slot struct {
	Pool  string
	Limit uint32
}

// The children of a RollingGroup, all of one stage, change in the order given. Each must be ready before the next, and
// one that goes before its turn comes back as it was.
type RollingGroup struct {
	Name   string
	AtOnce uint32 // One, if zero.
}

// Composed builds a key from text, and from values of this Secret or of earlier children in its namespace.
type Composed struct {
	Key    string
	Pieces []Piece
}

// A Password fills a key with random letters and digits.
type Password struct {
	Key    string
	Length uint32
}

// A KeyPair fills two keys with PEM.
type KeyPair struct {
	PrivateKey, PublicKey string
	Algorithm             KeyAlgorithm
}

// A Certificate fills tls.crt, tls.key and ca.crt. It is issued again when a third of its lifetime is left, and when
// the names or the issuer change.
type Certificate struct {
	Usage      CertificateUsage
	CommonName string
	DNSNames   []string      // IP addresses too.
	Issuer     string        // The authority's Secret: an earlier child in the same namespace. If empty, it signs itself.
	ValidFor   time.Duration // A year, if zero.
	Algorithm  KeyAlgorithm
}

// KeyAlgorithm is the type of a generated private key.
type KeyAlgorithm uint8

const (
	ECDSAP256 KeyAlgorithm = iota // As PKCS#8.
	Ed25519                       // As PKCS#8.
	RSA2048                       // As PKCS#1.
)

// CertificateUsage is what a certificate is for.
type CertificateUsage uint8

const (
	ServerCertificate CertificateUsage = iota
	ClientCertificate
	AuthorityCertificate
)
