apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  zone: {{ required "the cluster needs the annotation domain" .Values.cluster.domain | quote }}
  logLevel: {{ .Values.logLevel | quote }}
  ttl: {{ .Values.ttl | quote }}
