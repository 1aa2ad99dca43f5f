package main

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	rehook "rehook.dev/sdk"
	"rehook.dev/sdk/rehooktest"
)

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func live(kind rehook.Kind, name string, fields object) object {
	manifest(kind, name, fields)["metadata"].(object)["namespace"] = "here"
	return fields
}

func withMetadata(of object, key string, value any) object {
	of["metadata"].(object)[key] = value
	return of
}

func deleted(of object) object {
	return withMetadata(of, "deletionTimestamp", "2025-01-02T03:04:05Z")
}

func shop(spec object) object {
	return live(postgreses, "shop", object{"spec": spec, "status": object{"secret": "shop-superuser", "started": true}})
}

func primary(state rehook.State) rehooktest.LiveChild {
	return rehooktest.LiveChild{Object: live(statefulSets, "shop-primary", object{}), Readiness: rehook.Readiness{State: state}}
}

func login(name, version string) rehooktest.LiveChild {
	return rehooktest.LiveChild{Object: withMetadata(live(secrets, name, object{}), "resourceVersion", version)}
}

func outcomes(progress rehook.Progress) []rehooktest.Read {
	return []rehooktest.Read{{Read: "outcome", Answer: object{"progress": progress}}}
}

func TestItAsksForNoSecretsData(t *testing.T) {
	plugin, err := rehooktest.Describe(t, describe, nil)
	equal(t, err, nil)
	equal(t, plugin.Secrets, rehook.UseSecrets)
	equal(t, slices.ContainsFunc(plugin.Requests, func(access *rehook.Access) bool { return access.RevealData }), false)
}

func TestReplicasChangeFirstUnlessThePrimaryIsDown(t *testing.T) {
	for state, replicasFirst := range map[rehook.State]bool{rehook.Ready: true, rehook.Pending: false} {
		result := rehooktest.Scenario{Parent: shop(nil), Children: []rehooktest.LiveChild{primary(state)}}.Run(t, reconcile)
		place := func(name string) int { return slices.Index(result.Children, result.Child("StatefulSet", name, nil)) }
		equal(t, place("shop-replicas") < place("shop-primary"), replicasFirst)
	}
}

func TestAChangedSecretSetsThePasswordAgain(t *testing.T) {
	task := func(version string, last []rehooktest.Read) *rehook.Task {
		children := []rehooktest.LiveChild{primary(rehook.Ready), login("shop-superuser", version)}
		return rehooktest.Scenario{Parent: shop(nil), Children: children, Reads: last}.Run(t, reconcile).Tasks[0]
	}
	equal(t, task("1", nil).Key == task("2", nil).Key, false)
	equal(t, task("1", outcomes(rehook.ActionSucceeded)), task("1", nil))
	equal(t, task("1", nil).Stage, uint32(0))
	equal(t, task("1", outcomes(rehook.ActionFailed)).Stage, uint32(serversStage))
}

func TestOnlyBoundClaimsGrowAndNoneShrinks(t *testing.T) {
	claim := func(name, instance, size, phase string) any {
		fields := object{"spec": object{"resources": request(size)}, "status": object{"phase": phase}}
		return withMetadata(live(claims, name, fields), "labels", group{server: server(instance), component: "primary"}.labels())
	}
	result := rehooktest.Scenario{Parent: shop(object{"storage": object{"size": "2Gi"}}), Objects: []any{
		claim("small", "shop", "2G", "Bound"), claim("large", "shop", "2049Mi", "Bound"),
		claim("pending", "shop", "1Gi", "Pending"), claim("foreign", "other", "1Gi", "Bound"),
	}}.Run(t, reconcile)
	grown := result.Child("PersistentVolumeClaim", "small", nil)
	equal(t, slices.DeleteFunc(result.Children, func(c *rehook.Child) bool { return c.Action != rehook.Contribute }), []*rehook.Child{grown})
	equal(t, []any{len(result.Events), result.Events[0].Reason}, []any{1, "CannotShrink"})
}

func TestParametersStayValues(t *testing.T) {
	file, _ := settingsFile(map[string]string{"TimeZone": "a'\nssl = off\\"})
	equal(t, strings.Contains(file, `timezone = 'a''\nssl = off\\'`+"\n"), true)
	for _, name := range []string{"SSL", "a = 1\nb", ""} {
		_, err := settingsFile(map[string]string{name: "off"})
		equal(t, rehook.ReasonOf(err), "InvalidParameter")
	}
}

func TestDeletionWaitsOnlyForABackupThatCanCome(t *testing.T) {
	up, down := []rehooktest.LiveChild{primary(rehook.Ready)}, []rehooktest.LiveChild{primary(rehook.Pending)}
	for name, c := range map[string]struct {
		scenario     rehooktest.Scenario
		dumps, waits bool
	}{
		"up":            {rehooktest.Scenario{Parent: deleted(shop(nil)), Children: up}, true, false},
		"down":          {rehooktest.Scenario{Parent: deleted(shop(nil)), Children: down}, false, true},
		"gone":          {rehooktest.Scenario{Parent: deleted(shop(nil))}, false, false},
		"done":          {rehooktest.Scenario{Parent: deleted(shop(nil)), Children: down, Reads: outcomes(rehook.ActionSucceeded)}, false, false},
		"not wanted":    {rehooktest.Scenario{Parent: deleted(shop(object{"backupOnDelete": false})), Children: down}, false, false},
		"never started": {rehooktest.Scenario{Parent: deleted(live(postgreses, "shop", object{})), Children: down}, false, false},
	} {
		result := c.scenario.Run(t, finalize)
		equal(t, []any{name, len(result.Tasks) == 1, result.Waiting != nil}, []any{name, c.dumps, c.waits})
	}
}

func orders(spec object) object {
	spec["postgres"] = "shop"
	return live(databases, "orders", object{"spec": spec})
}

func TestADatabasesNameStaysText(t *testing.T) {
	const name = `a'; DROP/@ +`
	result := rehooktest.Scenario{
		Parent:   orders(object{"name": name}),
		Children: []rehooktest.LiveChild{login("orders-owner", "1")},
		Objects:  []any{shop(nil), live(secrets, "shop-ca", object{})},
	}.Run(t, reconcile)
	equal(t, len(result.Tasks), 2)
	for _, task := range result.Tasks {
		equal(t, slices.Contains(task.Exec.Command, "--set=name="+name), true)
		equal(t, slices.ContainsFunc(task.Exec.Input, func(p rehook.Piece) bool { return strings.Contains(p.Text, name) }), false)
	}
	equal(t, result.Child("Secret", "orders-owner", nil).Composed[0].Pieces[0].Text, "postgresql://a%27%3B%20DROP%2F%40%20%2B:")

	tooLong := rehooktest.Scenario{Parent: orders(object{"name": strings.Repeat("é", 32)})}
	equal(t, tooLong.Try(t, reconcile).Failure.Reason, "InvalidName")
}

func TestADatabaseIsDroppedOnlyIfAskedAndItsPostgresStays(t *testing.T) {
	run := func(spec object, others ...any) rehooktest.Outcome {
		return rehooktest.Scenario{Parent: deleted(orders(spec)), Objects: others}.Run(t, finalize)
	}
	equal(t, run(object{"onDelete": "Drop"}, shop(nil)).Task("drop").Destructive, true)
	equal(t, len(run(object{}, shop(nil)).Tasks), 0)
	equal(t, len(run(object{"onDelete": "Drop"}, deleted(shop(nil))).Tasks), 0)
	equal(t, len(run(object{"onDelete": "Drop"}).Tasks), 0)
}
