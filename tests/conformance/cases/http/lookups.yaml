apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {username: tester, password: open-sesame, token: open-sesame}
