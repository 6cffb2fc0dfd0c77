when: vars.gateway_api_enabled
after: []
release_variable: gateway_api_version
any_release:
  since: 1.0.0
  sources:
    - url: https://github.com/kubernetes-sigs/gateway-api/releases/download/v{{ release }}/{{ vars.gateway_api_channel }}-install.yaml
releases:
  1.5.1:
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_backendtlspolicies.yaml
      sha256: 9b8818172153d72f9c84032db0be0a4a657277d13f5bbc22226ad9481ff57971
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_gatewayclasses.yaml
      sha256: 234ad4b2757ee1b3596a4187bb98df071c5bbdd9e1806f692f2dbf8387e6bef4
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_gateways.yaml
      sha256: 7416e8300eb4d8c0a71a23445609075bbacbe8bc80104584b019cfe1ebe77c31
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_grpcroutes.yaml
      sha256: 979f4125d44d3df24659ba00d1d04ff8e76c45423193e8aae82dd5810d7827df
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_httproutes.yaml
      sha256: 682203b109baecb18d38073a578f7bc2c17d22fe9b0c27bf030850abe014c370
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_listenersets.yaml
      sha256: 9221468d19fdfbb0026113b1ef64abac64f27607975aff2410361b8b38f0e0bb
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_referencegrants.yaml
      sha256: a8902c486eed0b7339f5bb8a476ccaba0918eb038048402bdc01cbb69b0fbb51
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_tlsroutes.yaml
      sha256: 818e4827c469a40e2527a2851591e656782c50fea8dd44812c900d219da09345
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/standard/gateway.networking.k8s.io_vap_safeupgrades.yaml
      sha256: 981a4da92706cb567c051e006ff229429947f054b90cd0719c297abe14f958a1
      when: vars.gateway_api_channel == 'standard'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_backendtlspolicies.yaml
      sha256: 84ce6da8f5041c93212ac3cec5954076abae05e73f82100351a68aefbd49a535
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_gatewayclasses.yaml
      sha256: b0da5c35c796ca21566bbca2964e97b3d9d1b020fa77b4b62001f4aea0bc22c7
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_gateways.yaml
      sha256: ecb21e3a23757108e74399c49365864f5e0d87c694679d63e4c34c7ccf579e2a
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_grpcroutes.yaml
      sha256: 0810b89144989fd7dc7a1a19af513f44b72a16ac55bfdd71672f89bba2238465
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_httproutes.yaml
      sha256: 9012253cf248583189ff74426140556fafa38b66dc57553fd79f9ae34b2eee9f
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_listenersets.yaml
      sha256: 2d56eb06f1bf20e153255c2fcca614022e6b3120d1ac2d080c83a865863157e5
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_referencegrants.yaml
      sha256: aebb91539c82a18b0b79bba4209eb1f0b7b61eccc69da8f450260d9ad47b2a9a
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_tcproutes.yaml
      sha256: b7e8dde43172272e5b006ff849aedad464b2a5688f34305ae55d0faf61378030
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_tlsroutes.yaml
      sha256: 6a74bbe019916d1b53ec270634185aec2eeee1a4e100d6029a53f63ae448f77c
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_udproutes.yaml
      sha256: 37b81ef54569cd18bcdf90e83fbaf572edecb6b4795bc47b0b18ca2a9d61b5c6
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.k8s.io_vap_safeupgrades.yaml
      sha256: 981a4da92706cb567c051e006ff229429947f054b90cd0719c297abe14f958a1
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.x-k8s.io_xbackendtrafficpolicies.yaml
      sha256: 55f496a32c84ff3dceafb8379113b4afb667d0fe805a7238353b719f5daeeece
      when: vars.gateway_api_channel == 'experimental'
    - url: https://raw.githubusercontent.com/kubernetes-sigs/gateway-api/e7677b70ae75d14a4448fba94870e7deea6cf0ad/config/crd/experimental/gateway.networking.x-k8s.io_xmeshes.yaml
      sha256: a8ae165ddf5724f06edd021979dd5256b405309bc2d6faca5f65a8b161d1c109
      when: vars.gateway_api_channel == 'experimental'
