package rehook

import (
	"math"
	"time"
	"unsafe"

	"rehook.dev/sdk/internal/abi"
)

// realHost is the handle of the contract's observed.
type realHost uint32

func get(getter func(uint32, unsafe.Pointer), handle uint32) *abi.Reader {
	return abi.Call(func(result unsafe.Pointer) { getter(handle, result) })
}

func getText(getter func(uint32, unsafe.Pointer), handle uint32) string {
	return get(getter, handle).Text()
}

// ask calls an import that gives a value or a problem.
func ask[T any](read func(*abi.Reader) T, call func(result unsafe.Pointer)) (value T, err error) {
	r := abi.Call(call)
	if r.Case() != 0 {
		return value, readProblem(r)
	}
	return read(r), nil
}

func readProblem(r *abi.Reader) error {
	return &Problem{Reason: r.Text(), Message: r.Text()}
}

func readPair(r *abi.Reader) [2]string {
	return [2]string{r.Text(), r.Text()}
}

func listOf[T any](item func(*abi.Reader) T) func(*abi.Reader) []T {
	return func(r *abi.Reader) []T { return abi.ReadList(r, item) }
}

func wholeSeconds(duration time.Duration) uint32 {
	return uint32(min(max(math.Ceil(duration.Seconds()), 0), math.MaxUint32))
}

func (h realHost) Parent() string        { return getText(abi.Parent, uint32(h)) }
func (h realHost) Config() string        { return getText(abi.Config, uint32(h)) }
func (h realHost) ServerVersion() string { return getText(abi.ServerVersion, uint32(h)) }
func (h realHost) UnixTime() int64       { return int64(abi.Now(uint32(h))) }

func (h realHost) Children() []ObservedChild {
	return abi.ReadList(get(abi.Children, uint32(h)), func(r *abi.Reader) ObservedChild { return readChild(r.U32()) })
}

func (h realHost) Child(t Ref) *ObservedChild {
	r := abi.Call(func(result unsafe.Pointer) {
		abi.Child(uint32(h), t.APIVersion, t.Kind, t.Namespace != "", t.Namespace, t.Name, result)
	})
	if r.Case() == 0 {
		return nil
	}
	// A hook may ask any number of times, so this handle is not kept.
	handle := r.U32()
	defer abi.DropObservedChild(handle)
	child := readChild(handle)
	object := child.JSON()
	child.JSON = func() string { return object }
	return &child
}

func readChild(handle uint32) ObservedChild {
	r := get(abi.Reference, handle)
	child := ObservedChild{
		Ref:  Ref{APIVersion: r.Text(), Kind: r.Text(), Namespace: r.OptionalText(), Name: r.Text()},
		JSON: func() string { return getText(abi.Object, handle) },
	}
	r = get(abi.Readiness, handle)
	if child.Readiness.State = states[r.Case()]; child.Readiness.State != Ready {
		child.Readiness.Why = r.Text()
	}
	if r = get(abi.CreatedAtGeneration, handle); r.Bool() {
		child.CreatedAtGeneration = new(int64(r.U64()))
	}
	return child
}

func (realHost) Get(t Ref) (string, error) {
	return ask((*abi.Reader).OptionalText, func(result unsafe.Pointer) {
		abi.GetObject(t.APIVersion, t.Kind, t.Namespace != "", t.Namespace, t.Name, result)
	})
}

func (realHost) List(q Query) ([]string, error) {
	return ask(listOf((*abi.Reader).Text), func(result unsafe.Pointer) {
		abi.ListObjects(q.APIVersion, q.Kind, q.Namespace != "", q.Namespace, q.Selector, result)
	})
}

func (realHost) FindKind(apiVersion, kind string) (*ServedKind, error) {
	read := func(r *abi.Reader) *ServedKind {
		if r.Case() == 0 {
			return nil
		}
		return &ServedKind{Plural: r.Text(), Namespaced: r.Bool()}
	}
	return ask(read, func(result unsafe.Pointer) { abi.FindKind(apiVersion, kind, result) })
}

func (realHost) RunFunction(image, resourceList string) (FunctionOutput, error) {
	read := func(r *abi.Reader) FunctionOutput { return FunctionOutput{ResourceList: r.Text(), Log: r.Text()} }
	return ask(read, func(result unsafe.Pointer) { abi.RunFunction(image, resourceList, result) })
}

func askArtifact[T any](a *Artifact, read func(*abi.Reader) T, call func(uint32, unsafe.Pointer)) (T, error) {
	handle := abi.NewArtifact(a.Reference)
	defer abi.DropArtifact(handle)
	for _, secret := range a.PullSecrets {
		abi.ArtifactLogInWith(handle, secret.Namespace != "", secret.Namespace, secret.Name)
	}
	if a.RefreshEvery != 0 {
		abi.ArtifactRefreshEvery(handle, wholeSeconds(a.RefreshEvery))
	}
	if a.CachedOnly {
		abi.CachedOnly(handle)
	}
	return ask(read, func(result unsafe.Pointer) { call(handle, result) })
}

func (realHost) Digest(of *Artifact) (string, error) {
	return askArtifact(of, (*abi.Reader).Text, abi.Digest)
}

func (realHost) Manifest(of *Artifact) (string, error) {
	return askArtifact(of, (*abi.Reader).Text, abi.Manifest)
}

func (realHost) Layer(of *Artifact, digest string) ([]byte, error) {
	return askArtifact(of, (*abi.Reader).Bytes, func(handle uint32, result unsafe.Pointer) {
		abi.Layer(handle, digest, result)
	})
}

func (realHost) File(of *Artifact, layer, path string) ([]byte, error) {
	read := func(r *abi.Reader) []byte {
		if r.Case() == 0 {
			return nil
		}
		return r.Bytes()
	}
	return askArtifact(of, read, func(handle uint32, result unsafe.Pointer) {
		abi.File(handle, layer != "", layer, path, result)
	})
}

func openRepository(repository *Repository) uint32 {
	handle := abi.NewRepository(repository.URL)
	if repository.Secret != "" {
		abi.RepositoryLogInWith(handle, repository.Secret)
	}
	if repository.RefreshEvery != 0 {
		abi.RepositoryRefreshEvery(handle, wholeSeconds(repository.RefreshEvery))
	}
	return handle
}

func askRepository[T any](in *Repository, read func(*abi.Reader) T, call func(uint32, unsafe.Pointer)) (T, error) {
	handle := openRepository(in)
	defer abi.DropRepository(handle)
	return ask(read, func(result unsafe.Pointer) { call(handle, result) })
}

func (realHost) Resolve(in *Repository, reference string) (string, error) {
	return askRepository(in, (*abi.Reader).Text, func(handle uint32, result unsafe.Pointer) {
		abi.Resolve(handle, reference, result)
	})
}

func (realHost) Refs(in *Repository) (map[string]string, error) {
	read := func(r *abi.Reader) map[string]string {
		refs := map[string]string{}
		for _, ref := range abi.ReadList(r, readPair) {
			refs[ref[0]] = ref[1]
		}
		return refs
	}
	return askRepository(in, read, abi.Refs)
}

func (realHost) History(in *Repository, commit, path string, limit uint32) ([]Commit, error) {
	return askRepository(in, listOf(readCommit), func(handle uint32, result unsafe.Pointer) {
		abi.History(handle, commit, path != "", path, limit, result)
	})
}

func (realHost) Tree(in *Repository, commit, path string) ([]TreeEntry, error) {
	return askRepository(in, listOf(readEntry), func(handle uint32, result unsafe.Pointer) {
		abi.Tree(handle, commit, path, result)
	})
}

func (realHost) Files(in *Repository, commit, path string) ([]File, error) {
	read := func(r *abi.Reader) File { return File{TreeEntry: readEntry(r), Content: r.Bytes()} }
	return askRepository(in, listOf(read), func(handle uint32, result unsafe.Pointer) {
		abi.Files(handle, commit, path, result)
	})
}

func readCommit(r *abi.Reader) Commit {
	return Commit{
		ID:         r.Text(),
		Parents:    abi.ReadList(r, (*abi.Reader).Text),
		Authorship: Authorship{Name: r.Text(), Email: r.Text(), Time: time.Unix(int64(r.U64()), 0).UTC(), Message: r.Text()},
	}
}

func readEntry(r *abi.Reader) TreeEntry {
	return TreeEntry{Path: r.Text(), ID: r.Text(), Size: int64(r.U64()), Mode: r.Text()}
}
