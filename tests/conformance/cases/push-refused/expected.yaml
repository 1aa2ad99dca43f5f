failure:
  message: "https://127.0.0.1:1/app.git: the plugin may not reach 127.0.0.1:1; add it to the git hosts in the Plugin's grants"
  reason: NotGranted
