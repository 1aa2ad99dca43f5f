module sample

go 1.26

require rehook.dev/sdk v0.0.0

replace rehook.dev/sdk => ../../../plugins/sdk/go
