# The default policy. To change a rule, give one of the same name in /etc/p2pd/policy.d/.
# To drop this file, put an empty one of its name there. See p2pd-policy(5).
version: 1
acs:
  - name: pex880xx
    match: { switch: pex880xx, port: downstream }
    want: clear
peers:
  - name: gpus
    match: { class: gpu }
