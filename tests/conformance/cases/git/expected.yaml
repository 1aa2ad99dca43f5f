status:
  commit: baabbc580c80542de4a90f97afbe8f361b7aaefd
  files:
  - - - docs/a.md
      - 4b04fff51468d8ab5201ab02b725dc477bc7cb45
      - 2
      - "100644"
    - é
  history:
  - - baabbc580c80542de4a90f97afbe8f361b7aaefd
    - - 37e8a529cf22dc199371f0bc1e91cca1a501568a
      - fc0a33fe1dba39227fe1ac7a3675643be26957f5
    - A
    - a@example.com
    - 1700000000
    - Merge
  - - 37e8a529cf22dc199371f0bc1e91cca1a501568a
    - - fc0a33fe1dba39227fe1ac7a3675643be26957f5
    - C
    - c@example.com
    - 1650000000
    - Run
  - - fc0a33fe1dba39227fe1ac7a3675643be26957f5
    - []
    - B
    - b@example.com
    - 1600000000
    - Start
  historyOfPath:
  - - fc0a33fe1dba39227fe1ac7a3675643be26957f5
    - []
    - B
    - b@example.com
    - 1600000000
    - Start
  missing: NotFound
  refs:
    HEAD: baabbc580c80542de4a90f97afbe8f361b7aaefd
    refs/heads/main: baabbc580c80542de4a90f97afbe8f361b7aaefd
    refs/tags/old: fc0a33fe1dba39227fe1ac7a3675643be26957f5
  tree:
  - - docs/a.md
    - 4b04fff51468d8ab5201ab02b725dc477bc7cb45
    - 2
    - "100644"
  - - run
    - e69de29bb2d1d6434b8b29ae775ad8c2e48c5391
    - 5000000000
    - "100755"
