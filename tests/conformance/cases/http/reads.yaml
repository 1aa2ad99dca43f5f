- read: http
  of: {url: "https://http.example/item", headers: [[accept, application/json]], secret: login, login: bearer}
  answer: {status: 200, headers: {content-type: application/json}, body: '{"name":"é","sizes":[1,2]}'}
- {read: http, of: {url: "https://http.example/missing"}, answer: {status: 404, body: no such item}}
- {read: http, of: {url: "https://http.example/broken"}, problem: {reason: Unavailable, message: it answered 500}}
- {read: httpValue, of: {url: "https://http.example/token", login: basic, pointer: /token}, answer: unseen}
- {read: httpValue, of: {url: "https://http.example/token", login: basic, pointer: null}, answer: '{"token":"unseen"}'}
