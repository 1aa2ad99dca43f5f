package tests

import (
	"fmt"
	"testing"

	"rehook.dev/helm/chart"
	rehook "rehook.dev/sdk"
)

func hook(kind, name, events string, weight int, policy string) string {
	annotations := fmt.Sprintf(`  annotations: {helm.sh/hook: %q, helm.sh/hook-weight: "%d", helm.sh/hook-delete-policy: %q}`, events, weight, policy)
	return manifest(kind, name, annotations)
}

func (c *cluster) finish(job string) {
	c.finished["Job/"+job] = true
	c.settle()
}

func TestHooksRunByWeightAndOnceForEachRevision(t *testing.T) {
	version := func(number string) files {
		return files{
			"/Chart.yaml": "name: shop\nversion: " + number,
			"web.yaml":    manifest("Service", "web", `  labels: {upgrade: "{{ .Release.IsUpgrade }}-{{ .Release.Revision }}"}`),
			"hooks.yaml": hook("Job", "a", "pre-install,pre-upgrade", 5, "hook-succeeded") + hook("Job", "b", "pre-install", -1, "") +
				hook("ServiceAccount", "runner", "pre-install,post-install", -9, "hook-succeeded") + hook("Job", "last", "post-install", 0, "hook-succeeded") +
				hook("Job", "undo", "pre-rollback", 0, "") + hook("Pod", "probe", "test", 0, ""),
		}
	}
	c := newCluster(t, version("1.0.0"))
	label := func() string { return chart.At[string](c.children["Service/web"], "metadata", "labels", "upgrade") }
	c.settle()
	c.expectChildren("Job/b ServiceAccount/runner")
	c.finish("b")
	c.expectChildren("Job/a Job/b ServiceAccount/runner")
	c.finish("a")
	c.expectChildren("Job/a Job/b Job/last Service/web ServiceAccount/runner")
	same(t, c.last.Child("Service", "web", nil).ReadyWhenApplied, true)
	c.finish("last")
	c.expectChildren("Job/b Service/web")
	same(t, c.last.Child("Service", "web", nil).ReadyWhenApplied, false)
	delete(c.children, "Job/b")
	c.settle()
	c.expectChildren("Service/web")

	c.swap(version("2.0.0"))
	c.settle()
	c.expectChildren("Job/a Service/web")
	same(t, label(), "false-1")
	c.finish("a")
	same(t, label(), "true-2")

	c.swap(version("1.0.0"))
	c.settle()
	c.expectChildren("Job/undo Service/web")
}

func TestDeleteHooksRunBeforeAndAfterTheObjectsGo(t *testing.T) {
	c := newCluster(t, files{"all.yaml": manifest("Service", "web") + hook("Job", "backup", "pre-delete", 0, "") + hook("Job", "sweep", "post-delete", 0, "")})
	c.settle()
	c.expectChildren("Service/web")
	c.isDeleting = true
	c.settle()
	c.expectChildren("Job/backup Service/web")
	c.finish("backup")
	c.expectChildren("Job/backup Job/sweep")
	same(t, c.last.Waiting != nil, true)
	c.finish("sweep")
	same(t, c.last.Waiting, nil)
}

func TestKeepRetainsAndAClaimGoesAsInHelm(t *testing.T) {
	keep := "  annotations: {helm.sh/resource-policy: keep}"
	c := newCluster(t, files{"all.yaml": manifest("PersistentVolumeClaim", "plain") + manifest("PersistentVolumeClaim", "kept", keep) + manifest("Secret", "kept", keep)})
	c.settle()
	same(t, c.last.Child("PersistentVolumeClaim", "plain", nil).Disposal, rehook.Delete)
	same(t, c.last.Child("PersistentVolumeClaim", "kept", nil).Disposal, rehook.Retain)
	same(t, c.last.Child("Secret", "kept", nil).Disposal, rehook.Retain)
}

func TestAReplacedParentStillRunsItsUpgradeHooks(t *testing.T) {
	c := newCluster(t, files{"all.yaml": manifest("Service", "web") + hook("Job", "migrate", "pre-upgrade", 0, "")})
	c.settle()
	c.annotations, c.spec = nil, chart.Table{"other": true}
	c.settle()
	same(t, chart.At[string](c.children["Job/migrate"], "metadata", "annotations", "helm.rehook.dev/run"), "pre-upgrade-2")
}

func TestAJobThatHelmLeftIsTakenAsItIsBeforeItRunsAgain(t *testing.T) {
	c := newCluster(t, files{"all.yaml": manifest("Service", "web") + hook("Job", "migrate", "pre-upgrade", 0, "")})
	c.settle()
	metadata := chart.Table{"name": "migrate", "namespace": "store", "annotations": chart.Table{"helm.sh/hook": "pre-upgrade"}}
	c.others["Job/migrate"] = chart.Table{"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": chart.Table{"template": "old"}}
	c.spec = chart.Table{"other": true}
	var job chart.Table
	same(t, c.call().Child("Job", "migrate", &job).Adopt, true)
	same(t, chart.At[string](job, "spec", "template"), "old")

	delete(c.others, "Job/migrate")
	c.apply()
	same(t, c.call().Child("Job", "migrate", &job).Recreate, true)
	same(t, chart.At[string](job, "metadata", "annotations", "helm.rehook.dev/run"), "pre-upgrade-2")
}
