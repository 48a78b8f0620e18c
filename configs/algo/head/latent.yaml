name: latent
latents: 16
