apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  externalURL: {{ printf "https://metrics.%s" .Values.cluster.domain | quote }}
  logLevel: {{ .Values.logLevel | quote }}
  retention: {{ .Values.retention | quote }}
