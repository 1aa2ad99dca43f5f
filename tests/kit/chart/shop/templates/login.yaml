{{- $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "names.full" . }}
data:
  password: {{ b64enc $password }}
  url: {{ printf "db://shop:%s@db" $password | b64enc }}
  {{- if .Values.tls }}
  {{- $authority := genCA "shop" 3650 }}
  {{- $own := genSignedCert "shop" nil (list .Release.Name) 365 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $own.Cert }}
  tls.key: {{ b64enc $own.Key }}
  {{- end }}
