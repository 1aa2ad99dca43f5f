failure:
  message: "looking up Pod (v1): the plugin was not granted list,watch on pods in default; declare the kind in `describe`, or use `rehook install --grant`"
  reason: NotGranted
