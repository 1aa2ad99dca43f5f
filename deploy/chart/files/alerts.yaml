# Not a template, as Prometheus has the same braces.
groups:
- name: rehook-plugins
  rules:
  - alert: RehookPluginUnserved
    # Every host reports on every shard. With none left, there is no series to name a plugin.
    expr: max by (plugin, shard) (rehook_plugin_served) == 0 or absent(rehook_build_info)
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No host serves {{ or $labels.plugin "any plugin" }}.
      description: Run `rehook status`. Start a host for its shard, or correct the label rehook.dev/shard.
  - alert: RehookParentsNotReady
    expr: max by (plugin) (rehook_parent_unready_seconds) > 900
    for: 1m
    labels: {severity: warning}
    annotations:
      summary: A parent of {{ $labels.plugin }} has not been ready for {{ humanizeDuration $value }}.
      description: Run `rehook status {{ $labels.plugin }}` for the parents and their causes.
  - alert: RehookPluginNotReady
    expr: max by (plugin) (rehook_plugin_ready) == 0 unless max by (plugin) (rehook_plugin_suspended) == 1
    for: 10m
    labels: {severity: critical}
    annotations:
      summary: No module serves the plugin {{ $labels.plugin }}.
      description: Run `kubectl describe plugin {{ $labels.plugin }}` for the reason.
  - alert: RehookReconcilesFailing
    # The window outlasts a resync, so that a parent that keeps failing stays in it.
    expr: sum by (plugin, reason) (increase(rehook_reconcile_errors_total[15m])) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Parents of {{ $labels.plugin }} keep failing with {{ $labels.reason }}.
      description: Run `rehook status` for the commonest errors.
  - alert: RehookWatchFailing
    expr: max by (plugin) (rehook_watches_failing) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The plugin {{ $labels.plugin }} cannot watch a kind.
      description: Check that the kind exists, and that the plugin still has its rights.
  - alert: RehookWatchSilent
    # Over twice the default --watch-timeout.
    expr: max by (plugin) (rehook_watch_age_seconds) > 300
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A watch of {{ $labels.plugin }} is silent, so it may miss changes.
      description: Check the host's connection to the API server.
  - alert: RehookQueueSlow
    expr: histogram_quantile(0.9, sum by (plugin, le) (rate(rehook_queue_wait_seconds_bucket[10m]))) > 10
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Parents of {{ $labels.plugin }} wait over 10 s for their turn.
      description: Raise --workers, or split the plugin across shards.
  - alert: RehookApiErrors
    expr: >-
      sum by (plugin) (rate(rehook_api_requests_total{code=~"5xx|none"}[10m]))
      / sum by (plugin) (rate(rehook_api_requests_total[10m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The API server fails over a tenth of the requests of {{ $labels.plugin }}.
      description: Check the API server and its admission webhooks.
  - alert: RehookLimitExceeded
    expr: sum by (plugin, limit) (increase(rehook_limits_exceeded_total[15m])) > 0
    labels: {severity: warning}
    annotations:
      summary: The plugin {{ $labels.plugin }} hit its limit {{ $labels.limit }}.
      description: Fix the hook, or raise the limit in the Plugin's spec.limits.
  - alert: RehookRolloutHeld
    expr: max by (plugin) (rehook_rollout_phase{phase="Held"}) == 1
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: A swap of {{ $labels.plugin }} waits for approval.
      description: Run `rehook rollout status {{ $labels.plugin }}`, then approve or abort it.
  - alert: RehookRolloutFailed
    expr: max by (plugin, phase) (rehook_rollout_phase{phase=~"Rejected|RolledBack"}) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The latest swap of {{ $labels.plugin }} ended as {{ $labels.phase }}.
      description: Run `rehook rollout status {{ $labels.plugin }}` for the reason.
