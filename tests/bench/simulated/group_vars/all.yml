workers: 4
sites: [shop, blog, api, docs, admin, status]
limits: {nofile: 65536, nproc: 4096, core: 0}
