pushes:
- commits:
  - changes:
    - content: text
      path: a.txt
    - content:
        base64: AP8=
      path: a.bin
    email: a@example.com
    message: first
    name: A
    time: 1700000000
  - changes:
    - path: a.txt
      remove: true
    email: a@example.com
    message: second
    name: A
    parent: new:0
    time: 1700000000
  refs:
  - name: refs/heads/new
    target: new:1
  - expected: fc0a33fe1dba39227fe1ac7a3675643be26957f5
    name: refs/tags/old
  secret: login
  url: https://git.example/app.git
