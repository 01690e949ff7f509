// Draws the edges of a picture over it, as Sobel's operator finds them.
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1, rgba8) writeonly uniform image2D result;
layout(push_constant) uniform Settings { float strength; };

// The sampler repeats the outermost pixels, so the border needs no care.
vec4 pixel(ivec2 at) {
  return textureLod(picture, (vec2(at) + 0.5) / vec2(textureSize(picture, 0)), 0.0);
}

void main() {
  ivec2 at = ivec2(gl_GlobalInvocationID.xy);
  if (any(greaterThanEqual(at, imageSize(result)))) return;
  vec2 gradient = vec2(0.0);
  for (int y = -1; y <= 1; y++) {
    for (int x = -1; x <= 1; x++) {
      float brightness = dot(pixel(at + ivec2(x, y)).rgb, vec3(0.299, 0.587, 0.114));
      gradient += brightness * vec2(x * (2 - abs(y)), y * (2 - abs(x)));
    }
  }
  vec4 color = pixel(at);
  imageStore(result, at, vec4(color.rgb * (1.0 - strength * length(gradient)), color.a));
}
