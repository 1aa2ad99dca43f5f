children:
- apply:
    apiVersion: v1
    data:
      passwd: |
        postgres:x:999:999::/tmp:/bin/sh
      pg_hba.conf: |
        local    all          postgres       peer
        hostssl  replication  postgres  all  cert
        hostssl  all          all       all  scram-sha-256
      postgresql.conf: |
        data_directory = '/data/pgdata'
        hba_file = '/files/pg_hba.conf'
        listen_addresses = '*'
        max_wal_size = '512MB'
        port = '5432'
        ssl = 'on'
        ssl_ca_file = '/tls/server/ca.crt'
        ssl_cert_file = '/tls/server/tls.crt'
        ssl_key_file = '/tls/server/tls.key'
        timezone = 'UTC'
        unix_socket_directories = '/tmp'
        wal_keep_size = '256MB'
      start.sh: |
        # Starts a primary or, if $PRIMARY is set, a replica of that address.
        set -eu
        trap 'exit 1' TERM INT
        set -- -c config_file=/files/postgresql.conf
        upstream="host=${PRIMARY:-} user=postgres connect_timeout=10 sslmode=verify-full sslrootcert=/tls/replica/ca.crt"
        upstream="$upstream sslcert=/tls/replica/tls.crt sslkey=/tls/replica/tls.key"

        # The data gets its name only once it is whole, and is never replaced.
        until [ -e "$PGDATA" ]; do
            rm -rf "$PGDATA.new"
            if [ -z "${PRIMARY:-}" ]; then
                initdb --pgdata="$PGDATA.new" --auth=reject --encoding=UTF8 --locale=C.UTF-8 --data-checksums
            elif ! pg_basebackup --pgdata="$PGDATA.new" --dbname="$upstream" --checkpoint=fast; then
                sleep 2
                continue
            fi
            mv "$PGDATA.new" "$PGDATA"
        done
        # The kubelet may have opened it to the group, and a process id from another container means nothing.
        chmod 700 "$PGDATA"
        rm -f "$PGDATA/postmaster.pid"

        if [ -n "${PRIMARY:-}" ]; then
            touch "$PGDATA/standby.signal"
            # A replica cannot start with less of these than the primary has, and a lower value reaches it first.
            for pair in max_connections:max_connections max_worker_processes:max_worker_processes \
                max_wal_senders:max_wal_senders max_prepared_transactions:max_prepared_xacts \
                max_locks_per_transaction:max_locks_per_xact; do
                least=$(LC_ALL=C pg_controldata | sed -n "s/^${pair#*:} setting: *//p")
                own=$(postgres -C "${pair%:*}" "$@")
                [ "$own" -ge "$least" ] || set -- "$@" -c "${pair%:*}=$least"
            done
            set -- "$@" -c "primary_conninfo=$upstream"
        fi

        postgres "$@" &
        server=$!
        # On TERM the server would wait for every client to leave.
        trap 'kill -INT $server' TERM INT

        # Takes up a renewed certificate.
        loaded=$(cat /tls/server/*.crt)
        while sleep 30; do
            present=$(cat /tls/server/*.crt) || continue
            [ "$present" = "$loaded" ] || kill -HUP $server
            loaded=$present
        done &

        # A signal ends the first wait early.
        wait $server || wait $server
    kind: ConfigMap
    metadata:
      name: shop-a4ea4afde7
      namespace: default
- apply:
    apiVersion: v1
    kind: Secret
    metadata:
      name: shop-ca
      namespace: default
    type: kubernetes.io/tls
  generate:
  - certificate:
      algorithm: ecdsaP256
      commonName: shop-ca
      usage: authority
      validSeconds: 315360000
- apply:
    apiVersion: v1
    kind: Secret
    metadata:
      name: shop-server-tls
      namespace: default
    type: kubernetes.io/tls
  generate:
  - certificate:
      algorithm: ecdsaP256
      commonName: shop-primary
      dnsNames:
      - shop-primary
      - shop-primary.default
      - shop-primary.default.svc
      - shop-primary.default.svc.cluster.local
      - shop-replicas
      - shop-replicas.default
      - shop-replicas.default.svc
      - shop-replicas.default.svc.cluster.local
      issuer: shop-ca
      usage: server
      validSeconds: 31536000
- apply:
    apiVersion: v1
    kind: Secret
    metadata:
      name: shop-replica-tls
      namespace: default
    type: kubernetes.io/tls
  generate:
  - certificate:
      algorithm: ecdsaP256
      commonName: postgres
      issuer: shop-ca
      usage: client
      validSeconds: 31536000
- apply:
    apiVersion: v1
    data:
      database: cG9zdGdyZXM=
      host: c2hvcC1wcmltYXJ5LmRlZmF1bHQuc3Zj
      port: NTQzMg==
      username: cG9zdGdyZXM=
    kind: Secret
    metadata:
      name: shop-superuser
      namespace: default
  compose:
    ca.crt:
    - encoding: plain
      key: tls.crt
      secret: shop-ca
    replicas-uri:
    - "postgresql://postgres:"
    - encoding: url
      key: password
      secret: shop-superuser
    - "@shop-replicas.default.svc:5432/postgres?sslmode=require"
    uri:
    - "postgresql://postgres:"
    - encoding: url
      key: password
      secret: shop-superuser
    - "@shop-primary.default.svc:5432/postgres?sslmode=require"
  generate:
  - password:
      key: password
      length: 32
- apply:
    apiVersion: v1
    kind: Service
    metadata:
      name: shop-primary
      namespace: default
    spec:
      ports:
      - name: postgres
        port: 5432
      selector:
        app.kubernetes.io/component: primary
        app.kubernetes.io/instance: shop
        app.kubernetes.io/name: postgres
- apply:
    apiVersion: v1
    kind: Service
    metadata:
      name: shop-replicas
      namespace: default
    spec:
      ports:
      - name: postgres
        port: 5432
      selector:
        app.kubernetes.io/component: replica
        app.kubernetes.io/instance: shop
        app.kubernetes.io/name: postgres
- apply:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: shop-primary
      namespace: default
    spec:
      podManagementPolicy: Parallel
      replicas: 1
      selector:
        matchLabels:
          app.kubernetes.io/component: primary
          app.kubernetes.io/instance: shop
          app.kubernetes.io/name: postgres
      serviceName: shop-primary
      template:
        metadata:
          labels:
            app.kubernetes.io/component: primary
            app.kubernetes.io/instance: shop
            app.kubernetes.io/name: postgres
        spec:
          affinity:
            podAntiAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
              - podAffinityTerm:
                  labelSelector:
                    matchLabels:
                      app.kubernetes.io/instance: shop
                      app.kubernetes.io/name: postgres
                  topologyKey: kubernetes.io/hostname
                weight: 100
          automountServiceAccountToken: false
          containers:
          - command:
            - sh
            - /files/start.sh
            env:
            - name: PGDATA
              value: /data/pgdata
            - name: PGHOST
              value: /tmp
            image: postgres:17
            name: postgres
            ports:
            - containerPort: 5432
              name: postgres
            readinessProbe:
              exec:
                command:
                - pg_isready
              periodSeconds: 5
              timeoutSeconds: 5
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            volumeMounts:
            - mountPath: /files
              name: files
            - mountPath: /etc/passwd
              name: files
              subPath: passwd
            - mountPath: /tls/server
              name: server-tls
            - mountPath: /tls/replica
              name: replica-tls
            - mountPath: /tmp
              name: tmp
            - mountPath: /data
              name: data
            - mountPath: /backups
              name: backups
          enableServiceLinks: false
          securityContext:
            fsGroup: 999
            fsGroupChangePolicy: OnRootMismatch
            runAsGroup: 999
            runAsNonRoot: true
            runAsUser: 999
            seccompProfile:
              type: RuntimeDefault
          volumes:
          - configMap:
              name: shop-a4ea4afde7
            name: files
          - name: server-tls
            secret:
              defaultMode: 288
              secretName: shop-server-tls
          - name: replica-tls
            secret:
              defaultMode: 288
              secretName: shop-replica-tls
          - emptyDir: {}
            name: tmp
      volumeClaimTemplates:
      - metadata:
          name: data
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
      - metadata:
          name: backups
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
  keepDependents: true
  recreate: true
  rollWith:
    atOnce: 1
    group: servers
  stage: 1
- apply:
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: shop-replicas
      namespace: default
    spec:
      podManagementPolicy: Parallel
      replicas: 1
      selector:
        matchLabels:
          app.kubernetes.io/component: replica
          app.kubernetes.io/instance: shop
          app.kubernetes.io/name: postgres
      serviceName: shop-replicas
      template:
        metadata:
          labels:
            app.kubernetes.io/component: replica
            app.kubernetes.io/instance: shop
            app.kubernetes.io/name: postgres
        spec:
          affinity:
            podAntiAffinity:
              preferredDuringSchedulingIgnoredDuringExecution:
              - podAffinityTerm:
                  labelSelector:
                    matchLabels:
                      app.kubernetes.io/instance: shop
                      app.kubernetes.io/name: postgres
                  topologyKey: kubernetes.io/hostname
                weight: 100
          automountServiceAccountToken: false
          containers:
          - command:
            - sh
            - /files/start.sh
            env:
            - name: PGDATA
              value: /data/pgdata
            - name: PGHOST
              value: /tmp
            - name: PRIMARY
              value: shop-primary.default.svc
            image: postgres:17
            name: postgres
            ports:
            - containerPort: 5432
              name: postgres
            readinessProbe:
              exec:
                command:
                - pg_isready
              periodSeconds: 5
              timeoutSeconds: 5
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
            volumeMounts:
            - mountPath: /files
              name: files
            - mountPath: /etc/passwd
              name: files
              subPath: passwd
            - mountPath: /tls/server
              name: server-tls
            - mountPath: /tls/replica
              name: replica-tls
            - mountPath: /tmp
              name: tmp
            - mountPath: /data
              name: data
          enableServiceLinks: false
          securityContext:
            fsGroup: 999
            fsGroupChangePolicy: OnRootMismatch
            runAsGroup: 999
            runAsNonRoot: true
            runAsUser: 999
            seccompProfile:
              type: RuntimeDefault
          volumes:
          - configMap:
              name: shop-a4ea4afde7
            name: files
          - name: server-tls
            secret:
              defaultMode: 288
              secretName: shop-server-tls
          - name: replica-tls
            secret:
              defaultMode: 288
              secretName: shop-replica-tls
          - emptyDir: {}
            name: tmp
      volumeClaimTemplates:
      - metadata:
          name: data
        spec:
          accessModes:
          - ReadWriteOnce
          resources:
            requests:
              storage: 1Gi
  keepDependents: true
  recreate: true
  rollWith:
    atOnce: 1
    group: servers
  stage: 1
status:
  secret: shop-superuser
  started: false
