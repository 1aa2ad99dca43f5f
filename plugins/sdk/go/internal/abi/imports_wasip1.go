package abi

import "unsafe"

//go:wasmimport rehook:plugin/description@0.1.0 [resource-drop]descriptor
func DropDescriptor(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.config
func DescriptorConfig(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.identify
func Identify(self uint32, name, version string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.set-config-schema
func SetConfigSchema(self uint32, schema string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.add-manifest
func AddManifest(self uint32, manifest string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.serves
func Serves(self uint32, apiVersion, kind, plural string) uint32

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.validates
func Validates(self uint32, apiVersion, kind, plural string) uint32

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.mutates
func Mutates(self uint32, apiVersion, kind, plural string) uint32

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.manages
func Manages(self uint32, apiVersion, kind, plural string) uint32

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.contributes-to
func ContributesTo(self uint32, apiVersion, kind, plural string) uint32

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.reads
func Reads(self uint32, apiVersion, kind, plural string) uint32

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-rule
func RequestRule(self, groups, groupCount, resources, resourceCount, verbs, verbCount uint32) uint32

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-secrets
func RequestSecrets(self, level uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-cross-namespace
func RequestCrossNamespace(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-registry
func RequestRegistry(self uint32, host string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-git-host
func RequestGitHost(self uint32, host string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-git-push
func RequestGitPush(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-http-host
func RequestHTTPHost(self uint32, host string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-http-actions
func RequestHTTPActions(self uint32, host string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-exec
func RequestExec(self, reach uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-eviction
func RequestEviction(self, reach uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-sending-secrets
func RequestSendingSecrets(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]descriptor.request-any-login
func RequestAnyLogin(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [resource-drop]parent-kind
func DropParentKind(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]parent-kind.finalize
func Finalize(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]parent-kind.attach
func Attach(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]parent-kind.select
func Select(self uint32, selector string)

//go:wasmimport rehook:plugin/description@0.1.0 [resource-drop]webhook
func DropWebhook(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]webhook.on
func On(self, operation uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]webhook.select
func SelectObjects(self uint32, selector string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]webhook.select-namespaces
func SelectNamespaces(self uint32, selector string)

//go:wasmimport rehook:plugin/description@0.1.0 [method]webhook.fail-closed
func FailClosed(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [resource-drop]access
func DropAccess(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]access.in-namespaces
func InNamespaces(self, namespaces, count uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]access.named
func Named(self, names, count uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]access.optional
func Optional(self uint32)

//go:wasmimport rehook:plugin/description@0.1.0 [method]access.reveal-data
func RevealData(self uint32)

//go:wasmimport rehook:plugin/input@0.1.0 [resource-drop]observed
func DropObserved(self uint32)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed.parent
func Parent(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed.children
func Children(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed.child
func Child(self uint32, apiVersion, kind string, hasNamespace bool, namespace, name string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed.config
func Config(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed.server-version
func ServerVersion(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed.now
func Now(self uint32) uint64

//go:wasmimport rehook:plugin/input@0.1.0 [resource-drop]observed-child
func DropObservedChild(self uint32)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed-child.reference
func Reference(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed-child.object
func Object(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed-child.readiness
func Readiness(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/input@0.1.0 [method]observed-child.created-at-generation
func CreatedAtGeneration(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/review@0.1.0 [resource-drop]admission
func DropAdmission(self uint32)

//go:wasmimport rehook:plugin/review@0.1.0 [method]admission.operation
func Operation(self uint32) uint32

//go:wasmimport rehook:plugin/review@0.1.0 [method]admission.old-object
func OldObject(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/review@0.1.0 [method]admission.user
func User(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/review@0.1.0 [method]admission.refuse
func Refuse(self uint32, field, message string)

//go:wasmimport rehook:plugin/review@0.1.0 [method]admission.warn
func Warn(self uint32, message string)

//go:wasmimport rehook:plugin/review@0.1.0 [resource-drop]conversion
func DropConversion(self uint32)

//go:wasmimport rehook:plugin/review@0.1.0 [method]conversion.api-version
func APIVersion(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/review@0.1.0 [method]conversion.keep
func KeepField(self uint32, field string)

//go:wasmimport rehook:plugin/cluster@0.1.0 get-object
func GetObject(apiVersion, kind string, hasNamespace bool, namespace, name string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/cluster@0.1.0 list-objects
func ListObjects(apiVersion, kind string, hasNamespace bool, namespace, selector string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/cluster@0.1.0 find-kind
func FindKind(apiVersion, kind string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/log@0.1.0 write
func Log(level uint32, message string)

//go:wasmimport rehook:plugin/krm@0.1.0 run-function
func RunFunction(image, resourceList string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/oci@0.1.0 [constructor]artifact
func NewArtifact(reference string) uint32

//go:wasmimport rehook:plugin/oci@0.1.0 [resource-drop]artifact
func DropArtifact(self uint32)

//go:wasmimport rehook:plugin/oci@0.1.0 [method]artifact.log-in-with
func ArtifactLogInWith(self uint32, hasNamespace bool, namespace, secret string)

//go:wasmimport rehook:plugin/oci@0.1.0 [method]artifact.refresh-every
func ArtifactRefreshEvery(self, seconds uint32)

//go:wasmimport rehook:plugin/oci@0.1.0 [method]artifact.cached-only
func CachedOnly(self uint32)

//go:wasmimport rehook:plugin/oci@0.1.0 [method]artifact.digest
func Digest(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/oci@0.1.0 [method]artifact.manifest
func Manifest(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/oci@0.1.0 [method]artifact.layer
func Layer(self uint32, digest string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/oci@0.1.0 [method]artifact.file
func File(self uint32, hasLayer bool, layer, path string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/git@0.1.0 [constructor]repository
func NewRepository(url string) uint32

//go:wasmimport rehook:plugin/git@0.1.0 [resource-drop]repository
func DropRepository(self uint32)

//go:wasmimport rehook:plugin/git@0.1.0 [method]repository.log-in-with
func RepositoryLogInWith(self uint32, secret string)

//go:wasmimport rehook:plugin/git@0.1.0 [method]repository.refresh-every
func RepositoryRefreshEvery(self, seconds uint32)

//go:wasmimport rehook:plugin/git@0.1.0 [method]repository.resolve
func Resolve(self uint32, reference string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/git@0.1.0 [method]repository.refs
func Refs(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/git@0.1.0 [method]repository.history
func History(self uint32, commit string, hasPath bool, path string, limit uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/git@0.1.0 [method]repository.tree
func Tree(self uint32, commit, path string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/git@0.1.0 [method]repository.files
func Files(self uint32, commit, path string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/http@0.1.0 [constructor]request
func NewRequest(url string) uint32

//go:wasmimport rehook:plugin/http@0.1.0 [resource-drop]request
func DropRequest(self uint32)

//go:wasmimport rehook:plugin/http@0.1.0 [method]request.add-header
func AddHeader(self uint32, name, value string)

//go:wasmimport rehook:plugin/http@0.1.0 [method]request.log-in-with
func RequestLogInWith(self uint32, secret string, how uint32, header string)

//go:wasmimport rehook:plugin/http@0.1.0 [method]request.refresh-every
func RequestRefreshEvery(self, seconds uint32)

//go:wasmimport rehook:plugin/http@0.1.0 [method]request.get
func Get(self uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/http@0.1.0 [method]request.fill
func Fill(self, child uint32, key string, hasPointer bool, pointer string)

//go:wasmimport rehook:plugin/actions@0.1.0 send
func Send(wanted uint32, key, method string, target, body, count uint32) uint32

//go:wasmimport rehook:plugin/actions@0.1.0 exec
func Exec(wanted uint32, key, pod, container string, command, words, input, count uint32) uint32

//go:wasmimport rehook:plugin/actions@0.1.0 evict
func Evict(wanted uint32, key, pod, uid string) uint32

//go:wasmimport rehook:plugin/actions@0.1.0 outcome-of
func OutcomeOf(seen uint32, key string, result unsafe.Pointer)

//go:wasmimport rehook:plugin/actions@0.1.0 [resource-drop]action
func DropAction(self uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.in-stage
func ActionInStage(self, stage uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.destructive
func Destructive(self uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.at-most-once
func AtMostOnce(self uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.repeat-every
func RepeatEvery(self, seconds uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.time-limit
func TimeLimit(self, seconds uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.hide-output
func HideOutput(self uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.accept-code
func AcceptCode(self, code uint32)

//go:wasmimport rehook:plugin/actions@0.1.0 [method]action.in-namespace
func InNamespace(self uint32, namespace string)

//go:wasmimport rehook:plugin/output@0.1.0 [resource-drop]desired
func DropDesired(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.apply
func Apply(self uint32, manifest string) uint32

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.keep
func Keep(self uint32, apiVersion, kind string, hasNamespace bool, namespace, name string) uint32

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.contribute
func Contribute(self uint32, manifest string) uint32

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.offer
func Offer(self uint32, apiVersion, kind string, hasNamespace bool, namespace, name string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.dispose
func Dispose(self uint32, apiVersion, kind string, hasNamespace bool, namespace, name string, how uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.push
func Push(self, repository uint32) uint32

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.wait
func Wait(self uint32, reason, message string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.allow-empty
func AllowEmpty(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.prune-while-waiting
func PruneWhileWaiting(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.set-status
func SetStatus(self uint32, fields string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.set-condition
func SetCondition(self uint32, conditionType string, status uint32, reason, message string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.set-label
func SetLabel(self uint32, key, value string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.set-annotation
func SetAnnotation(self uint32, key, value string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.emit
func Emit(self uint32, warning bool, reason, message string, hasAbout bool,
	apiVersion, kind string, hasNamespace bool, namespace, name string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]desired.run-again-after
func RunAgainAfter(self, seconds uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [resource-drop]push
func DropPush(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]push.add-commit
func AddCommit(self uint32, hasParent bool, parent, name, email string, time uint64, message string,
	changes, count uint32, result unsafe.Pointer)

//go:wasmimport rehook:plugin/output@0.1.0 [method]push.set-ref
func SetRef(self uint32, name string, hasExpected bool, expected string, hasTarget bool, target string)

//go:wasmimport rehook:plugin/output@0.1.0 [resource-drop]child
func DropChild(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.in-stage
func InStage(self, stage uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.ready-when-condition
func ReadyWhenCondition(self uint32, conditionType string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.set-readiness
func SetReadiness(self, state uint32, why string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.set-disposal
func SetDisposal(self, how uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.share
func Share(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.owned-by
func OwnedBy(self uint32, apiVersion, kind string, hasNamespace bool, namespace, name string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.also-owned-by
func AlsoOwnedBy(self uint32, apiVersion, kind string, hasNamespace bool, namespace, name string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.adopt
func Adopt(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.recreate
func Recreate(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.recreate-keeping-dependents
func RecreateKeepingDependents(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.roll-with
func RollWith(self uint32, group string, atOnce uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.with-status
func WithStatus(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.keep-nulls
func KeepNulls(self uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.initial-only
func InitialOnly(self uint32, pointer string)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.take-slot
func TakeSlot(self uint32, pool string, limit uint32)

// EmitOn has over sixteen words of arguments, so they are passed in memory.
//
//go:wasmimport rehook:plugin/output@0.1.0 [method]child.emit-on
func EmitOn(arguments uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.generate-password
func GeneratePassword(self uint32, key string, length uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.generate-key-pair
func GenerateKeyPair(self uint32, privateKey, publicKey string, algorithm uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.generate-certificate
func GenerateCertificate(self, usage uint32, commonName string, dnsNames, count uint32,
	hasIssuer bool, issuer string, validSeconds uint64, algorithm uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.compose
func Compose(self uint32, key string, pieces, count uint32)

//go:wasmimport rehook:plugin/output@0.1.0 [method]child.rotate-on
func RotateOn(self uint32, token string)
