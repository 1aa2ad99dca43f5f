apiVersion: v2
name: shop
version: 1.0.0
appVersion: "7"
dependencies:
- {name: names, version: 1.x}
- {name: cache, version: 1.x, alias: hot, condition: hot.enabled, import-values: [{child: service, parent: cache}]}
- {name: cache, version: 1.x, alias: cold, tags: [archive]}
