# shellcheck shell=bash
# The start-up file of `make shell`.

PS1='(nameplate) \W \$ '
PATH=${NAMEPLATE_BIN%/*}:$PATH

cat <<END

The cluster is up, with the chart installed in nameplate-system. Leaving this shell removes it.
kubectl, helm, dig and nameplate are on the PATH, and pods can run the image busybox:stable. Try:

  kubectl apply -f examples/demo/named-pod.yaml
  kubectl exec db -- hostname -f
  dig +short @\$CLUSTER_DNS db-0.db.default.svc.cluster.local

CoreDNS is at \$CLUSTER_DNS, and Nameplate's own server at \$NAMEPLATE_DNS.
The components' logs are in $NAMEPLATE_SEAL/log.

END
