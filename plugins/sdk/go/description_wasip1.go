package rehook

import (
	"fmt"

	"rehook.dev/sdk/internal/abi"
)

func sendDescription(plugin *Descriptor, to uint32) error {
	if plugin.Name != "" || plugin.Version != "" {
		abi.Identify(to, plugin.Name, plugin.Version)
	}
	if plugin.ConfigSchema != nil {
		schema, err := Marshal(plugin.ConfigSchema)
		if err != nil {
			return fmt.Errorf("fix the plugin: its config schema has no JSON form: %w", err)
		}
		abi.SetConfigSchema(to, schema)
	}
	for _, manifest := range plugin.Manifests {
		text, err := Marshal(manifest)
		if err != nil {
			return fmt.Errorf("fix the plugin: a manifest has no JSON form: %w", err)
		}
		abi.AddManifest(to, text)
	}
	for _, parent := range plugin.Parents {
		handle := abi.Serves(to, parent.Kind.APIVersion, parent.Kind.Kind, parent.Kind.Plural)
		sendIf(parent.Finalize, abi.Finalize, handle)
		sendIf(parent.Attach, abi.Attach, handle)
		if parent.Selector != "" {
			abi.Select(handle, parent.Selector)
		}
		abi.DropParentKind(handle)
	}
	for _, webhook := range plugin.Validating {
		sendWebhook(webhook, abi.Validates, to)
	}
	for _, webhook := range plugin.Mutating {
		sendWebhook(webhook, abi.Mutates, to)
	}
	for _, access := range plugin.Requests {
		sendAccess(access, to)
	}
	if plugin.Secrets != 0 {
		abi.RequestSecrets(to, uint32(plugin.Secrets-UseSecrets))
	}
	for _, host := range plugin.Registries {
		abi.RequestRegistry(to, host)
	}
	for _, host := range plugin.GitHosts {
		abi.RequestGitHost(to, host)
	}
	for _, host := range plugin.HTTPHosts {
		abi.RequestHTTPHost(to, host)
	}
	for _, host := range plugin.HTTPActionHosts {
		abi.RequestHTTPActions(to, host)
	}
	if plugin.Exec != 0 {
		abi.RequestExec(to, caseOf(reaches, plugin.Exec))
	}
	if plugin.Eviction != 0 {
		abi.RequestEviction(to, caseOf(reaches, plugin.Eviction))
	}
	sendIf(plugin.SendSecrets, abi.RequestSendingSecrets, to)
	sendIf(plugin.CrossNamespace, abi.RequestCrossNamespace, to)
	sendIf(plugin.GitPush, abi.RequestGitPush, to)
	sendIf(plugin.AnyLogin, abi.RequestAnyLogin, to)
	return nil
}

func sendWebhook(webhook *Webhook, method func(uint32, string, string, string) uint32, to uint32) {
	handle := method(to, webhook.Kind.APIVersion, webhook.Kind.Kind, webhook.Kind.Plural)
	for _, operation := range webhook.Operations {
		abi.On(handle, caseOf(operations, operation))
	}
	abi.SelectObjects(handle, webhook.Selector)
	abi.SelectNamespaces(handle, webhook.NamespaceSelector)
	sendIf(webhook.FailClosed, abi.FailClosed, handle)
	abi.DropWebhook(handle)
}

func sendAccess(access *Access, to uint32) {
	var handle uint32
	if kind := access.Manages; kind != nil {
		handle = abi.Manages(to, kind.APIVersion, kind.Kind, kind.Plural)
	} else if kind := access.ContributesTo; kind != nil {
		handle = abi.ContributesTo(to, kind.APIVersion, kind.Kind, kind.Plural)
	} else if kind := access.Reads; kind != nil {
		handle = abi.Reads(to, kind.APIVersion, kind.Kind, kind.Plural)
	} else {
		groups, groupCount := abi.List(access.Rule.APIGroups, abi.Text)
		resources, resourceCount := abi.List(access.Rule.Resources, abi.Text)
		verbs, verbCount := abi.List(access.Rule.Verbs, abi.Text)
		handle = abi.RequestRule(to, groups, groupCount, resources, resourceCount, verbs, verbCount)
	}
	if namespaces, count := abi.List(access.Namespaces, abi.Text); count > 0 {
		abi.InNamespaces(handle, namespaces, count)
	}
	if names, count := abi.List(access.Names, abi.Text); count > 0 {
		abi.Named(handle, names, count)
	}
	sendIf(access.Optional, abi.Optional, handle)
	sendIf(access.RevealData, abi.RevealData, handle)
	abi.DropAccess(handle)
}

func sendIf(set bool, method func(uint32), handle uint32) {
	if set {
		method(handle)
	}
}
