package rehook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
	"unsafe"

	"rehook.dev/sdk/internal/abi"
)

// The cases of the contract's enums and variants, in its order.
var (
	states     = []State{Ready, Pending, Failed}
	truths     = []Truth{True, False, Unknown}
	operations = []Operation{CreateOperation, UpdateOperation, DeleteOperation}
	disposals  = []Disposal{Delete, Retain}
	algorithms = []KeyAlgorithm{ECDSAP256, Ed25519, RSA2048}
	usages     = []CertificateUsage{AuthorityCertificate, ServerCertificate, ClientCertificate}
	encodings  = []Encoding{Plain, URLEncoded, JSONString, Base64}
	progresses = []Progress{ActionRunning, ActionSucceeded, ActionFailed, ActionUnknown}
	reaches    = []PodReach{PodsOfChildren, PodsOfPlugin, AnyPod}
)

func caseOf[T comparable](cases []T, value T) uint32 {
	index := slices.Index(cases, value)
	if index < 0 {
		panic(fmt.Sprintf("%#v is no %T; use one of its constants", value, value))
	}
	return uint32(index)
}

func sendResult(wanted *Desired, to uint32) {
	for _, child := range wanted.Children {
		sendChild(child, to)
	}
	for _, target := range wanted.Offered {
		sendRef(abi.Offer, to, target)
	}
	for _, disposed := range wanted.Disposed {
		t := disposed.Target
		abi.Dispose(to, t.APIVersion, t.Kind, t.Namespace != "", t.Namespace, t.Name, caseOf(disposals, disposed.How))
	}
	for _, push := range wanted.Pushes {
		sendPush(push, to)
	}
	for _, task := range wanted.Tasks {
		sendTask(task, to)
	}
	if cause := wanted.Waiting; cause != nil {
		abi.Wait(to, cause.Reason, abi.Valid(cause.Message))
	}
	sendIf(wanted.AllowEmpty, abi.AllowEmpty, to)
	sendIf(wanted.PruneWhileWaiting, abi.PruneWhileWaiting, to)
	if wanted.status != "" {
		abi.SetStatus(to, wanted.status)
	}
	for _, c := range wanted.Conditions {
		abi.SetCondition(to, c.Type, caseOf(truths, cmp.Or(c.Status, Unknown)), c.Reason, abi.Valid(c.Message))
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.Labels)) {
		abi.SetLabel(to, key, abi.Valid(wanted.Labels[key]))
	}
	for _, key := range slices.Sorted(maps.Keys(wanted.Annotations)) {
		abi.SetAnnotation(to, key, abi.Valid(wanted.Annotations[key]))
	}
	for _, e := range wanted.Events {
		t := e.About
		abi.Emit(to, e.Warning, e.Reason, abi.Valid(e.Message), t != Ref{},
			t.APIVersion, t.Kind, t.Namespace != "", t.Namespace, t.Name)
	}
	if wanted.Delay != 0 {
		abi.RunAgainAfter(to, wholeSeconds(wanted.Delay))
	}
}

func sendRef(method func(uint32, string, string, bool, string, string), handle uint32, t Ref) {
	method(handle, t.APIVersion, t.Kind, t.Namespace != "", t.Namespace, t.Name)
}

func sendChild(child *Child, to uint32) {
	var handle uint32
	switch t := child.Kept; child.Action {
	case Keep:
		handle = abi.Keep(to, t.APIVersion, t.Kind, t.Namespace != "", t.Namespace, t.Name)
	case Contribute:
		handle = abi.Contribute(to, child.Manifest)
	default:
		handle = abi.Apply(to, child.Manifest)
	}
	abi.InStage(handle, child.Stage)
	switch {
	case child.Readiness != Readiness{}:
		abi.SetReadiness(handle, caseOf(states, child.Readiness.State), abi.Valid(child.Readiness.Why))
	case child.ReadyWhenCondition != "":
		abi.ReadyWhenCondition(handle, child.ReadyWhenCondition)
	case child.ReadyWhenApplied:
		abi.SetReadiness(handle, caseOf(states, Ready), "")
	}
	if child.Disposal != 0 {
		abi.SetDisposal(handle, caseOf(disposals, child.Disposal))
	}
	sendIf(child.Shared, abi.Share, handle)
	sendIf(child.Adopt, abi.Adopt, handle)
	sendIf(child.Recreate, abi.Recreate, handle)
	sendIf(child.RecreateKeepingDependents, abi.RecreateKeepingDependents, handle)
	sendIf(child.WithStatus, abi.WithStatus, handle)
	sendIf(child.KeepNulls, abi.KeepNulls, handle)
	if child.OwnedBy != (Ref{}) {
		sendRef(abi.OwnedBy, handle, child.OwnedBy)
	}
	for _, owner := range child.AlsoOwnedBy {
		sendRef(abi.AlsoOwnedBy, handle, owner)
	}
	for _, pointer := range child.InitialOnly {
		abi.InitialOnly(handle, pointer)
	}
	if child.Slot != (Slot{}) {
		abi.TakeSlot(handle, child.Slot.Pool, child.Slot.Limit)
	}
	if group := child.RollWith; group != (RollingGroup{}) {
		abi.RollWith(handle, group.Name, cmp.Or(group.AtOnce, 1))
	}
	for outcome, events := range [][]Event{child.OnCreated, child.OnUpdated, child.OnCreateFailed, child.OnUpdateFailed} {
		for _, event := range events {
			abi.EmitOn(append(abi.Words{handle, uint32(outcome)}, eventWords(event)...).Address())
		}
	}
	sendGenerated(child, handle)
	abi.DropChild(handle)
}

func eventWords(e Event) abi.Words {
	t := e.About
	return slices.Concat(abi.Flag(e.Warning), abi.Text(e.Reason), abi.Text(e.Message), abi.Flag(t != Ref{}),
		abi.Text(t.APIVersion), abi.Text(t.Kind), abi.OptionalText(t.Namespace), abi.Text(t.Name))
}

func sendGenerated(child *Child, handle uint32) {
	for _, password := range child.Passwords {
		abi.GeneratePassword(handle, password.Key, password.Length)
	}
	for _, pair := range child.KeyPairs {
		abi.GenerateKeyPair(handle, pair.PrivateKey, pair.PublicKey, caseOf(algorithms, pair.Algorithm))
	}
	if c := child.Certificate; c != nil {
		names, count := abi.List(c.DNSNames, abi.Text)
		seconds := uint64(max(cmp.Or(c.ValidFor, 365*24*time.Hour), 0) / time.Second)
		abi.GenerateCertificate(handle, caseOf(usages, c.Usage), c.CommonName, names, count,
			c.Issuer != "", c.Issuer, seconds, caseOf(algorithms, c.Algorithm))
	}
	for _, fill := range child.Fills {
		sendFill(fill, handle)
	}
	for _, composed := range child.Composed {
		pieces, count := abi.List(composed.Pieces, pieceWords)
		abi.Compose(handle, composed.Key, pieces, count)
	}
	if child.RotateOn != "" {
		abi.RotateOn(handle, child.RotateOn)
	}
}

func sendPush(push *Push, to uint32) {
	repository := openRepository(push.Repository)
	handle := abi.Push(to, repository)
	hostNames := map[string]string{}
	for i, c := range push.Commits {
		changes, count := abi.List(c.Changes, func(change FileChange) abi.Words {
			return slices.Concat(abi.Text(change.Path), abi.Flag(!change.Remove), abi.Bytes(change.Content))
		})
		parent, seconds := cmp.Or(hostNames[c.Parent], c.Parent), uint64(max(c.Time.Unix(), 0))
		hostNames[standIn(i)] = abi.Call(func(result unsafe.Pointer) {
			abi.AddCommit(handle, parent != "", parent, c.Name, c.Email, seconds, abi.Valid(c.Message), changes, count, result)
		}).Text()
	}
	for _, u := range push.Updates {
		abi.SetRef(handle, u.Name, u.Expected != "", u.Expected, u.Target != "", cmp.Or(hostNames[u.Target], u.Target))
	}
	abi.DropPush(handle)
	abi.DropRepository(repository)
}
