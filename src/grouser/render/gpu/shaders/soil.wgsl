// Shades a pixel of soil: `soil_terms.py`, `soil_shading.py`, `regolith.py` and `drape.py`.

const SOIL_TEXELS = $regolith.TEXELS;
const SOIL_SIZES = vec2f($regolith.SIZES);

// How a pixel reads the textures.
struct Footprint {
    blur: vec2f,  // its long axis
    span: f32,  // the filtered part of that
    level: f32,  // the finer texture's mipmap
}

// The albedo, and the contrast of the grain.
fn soil_albedo(place: vec2f, width: f32) -> vec4f {
    var look = vec4f(area_color(0), area_contrast(0));
    let uv = frame_image().xy + place * frame_image().zw;
    if frame_image_density() > 0.0 && all(uv > vec2f(0.0)) && all(uv < vec2f(1.0)) {
        let texel = read_atlas(0, uv, rough_log2(width * frame_image_density()));
        look = vec4f(mix(look.rgb, texel.rgb, texel.a), look.a);
    }
    for (var k = 1; k < frame_areas().y; k++) {
        let local = abs(turned_by(area_axis(k), place - area_center(k)));
        let beyond = local - area_half_size(k);
        let outside = select(max(beyond.x, beyond.y), length(local) - area_half_size(k).x, area_round(k) != 0);
        look = mix(look, vec4f(area_color(k), area_contrast(k)), saturate(0.5 - outside / ($drape.FEATHER + width)));
    }
    return look;
}

// A vector's components along `axis` and across it.
fn turned_by(axis: vec2f, vector: vec2f) -> vec2f {
    return vec2f(dot(axis, vector), axis.x * vector.y - axis.y * vector.x);
}

fn elevation_step(sine: f32) -> f32 {
    let stored = $regolith.ELEVATIONS;
    return dot(clamp((sine - stored.xyz) / (stored.yzw - stored.xyz), vec3f(0.0), vec3f(0.9999)), vec3f(1.0));
}

// The weights of the four elevations.
fn lit_weights(elevation: f32, clearance: f32) -> vec4f {
    let lit = mix($soil_terms.SHADED_STEP, elevation, clamp(1.5 + 1.5 * clearance, 0.0, 1.0 - light_diffuse()));
    return max(1.0 - abs(lit - vec4f(0.0, 1.0, 2.0, 3.0)), vec4f(0.0));
}

fn fine_texel(place: vec2f) -> vec2f {
    let uv = fine_origin() + turned_by(vec2f(fine_cos(), fine_sin()), place);
    let cells = uv / $regolith.CELL;
    let zigzag = 0.7 * abs(fract(cells.yx * vec2f(1.5, 1.25)) - 0.5);
    let cell = bitcast<vec2u>(vec2i(floor(cells + zigzag)) + fine_key());
    var key = cell.x * 0x2545F491u + cell.y * 0x632BE5ABu;
    key = (key ^ bitcast<u32>(bitcast<i32>(key) >> 15)) * 0x85EBCA6Bu;
    return uv + vec2f(vec2u(key >> 23, key >> 12) & vec2u(u32(SOIL_SIZES.x) - 1u));
}

fn coarse_texel(place: vec2f) -> vec2f {
    let uv = coarse_origin() + turned_by(vec2f(coarse_cos(), coarse_sin()), place);
    let turns = uv.yx * vec2f(7.0, 9.0) / (64.0 * SOIL_SIZES.y);
    return uv + 0.25 * SOIL_SIZES.y * vec2f(wave(turns.x), wave(turns.y));
}

// One layer's brightness over its mean, from two taps along the footprint and one in the next coarser mipmap.
fn read_layer(layer: texture_2d<f32>, index: i32, texel: vec2f, footprint: Footprint, weights: vec4f) -> f32 {
    let is_coarse = index == $regolith.COARSE;
    let level = footprint.level - f32(index) * $soil_terms.COARSE_LEVEL;
    let contrast = select(fine_contrast(), coarse_contrast(), is_coarse);
    let strength = contrast * (1.0 + 0.22 * max(level, 0.0)) * saturate($regolith.LAST_LEVELS[index] - level);
    if strength <= 0.0 {
        return 1.0;
    }
    let axis = select(vec2f(fine_cos(), fine_sin()), vec2f(coarse_cos(), coarse_sin()), is_coarse);
    let apart = saturate(footprint.span / SOIL_TEXELS[index] - 1.9) * f32(strength > 0.8 || is_coarse);
    let aside = 0.25 * $soil_terms.FILTERED_LENGTH * apart * turned_by(axis, footprint.blur) / SOIL_SIZES[index];
    let uv = fract(texel / SOIL_SIZES[index]);
    let finer = floor(max(level, 0.0));
    var light = textureSampleLevel(layer, repeating, uv + aside, finer);
    if apart > 0.0 {
        light = 0.5 * (light + textureSampleLevel(layer, repeating, uv - aside, finer));
    }
    let coarser = saturate(5.0 * (level - finer) - 4.0);
    if coarser > 0.0 {
        light = mix(light, textureSampleLevel(layer, repeating, uv, finer + 1.0), coarser);
    }
    return mix(1.0, dot(light, weights) * (255.0 / $regolith.MEAN), strength);
}

// `sunlight` is its clearance of the solids' shadows. The haze is not in the result.
fn shade_soil(id: i32, point: vec3f, toward_eye: vec3f, phase: Phase, width: f32, sunlight: f32) -> vec3f {
    var moved = MovedSoil(ground_at(id, point.xy), 1.0, 0.0);
    let blur = toward_eye.xy * width / max(toward_eye.z - dot(moved.ground.xy, toward_eye.xy), 0.025);
    if tracks_in_view() != 0 {
        moved = moved_soil(point.xy, blur, moved.ground);
    }
    let span = sqrt(dot(blur, blur) + 1e-12) * $soil_terms.FILTERED_LENGTH;
    let footprint = Footprint(blur, span, rough_log2(max(width, span / $soil_terms.ANISOTROPY) / SOIL_TEXELS.x));
    let slope = moved.ground.xy;
    let normal = normalize(vec3f(-slope, 1.0));
    let incidence = dot(normal, light_sun());
    let over_terrain = (light_rise() - moved.ground.z) / (light_penumbra() * (1.0 + light_rise() * light_rise()));
    let clearance = min(over_terrain, sunlight);

    let hidden = saturate(1.0 - 3.0 * phase.half_sine);
    let elevation = elevation_step(mix(incidence, 1.0, hidden * hidden));
    let weights = lit_weights(elevation, clearance);
    let fine = read_layer(fine_texture, $regolith.FINE, fine_texel(point.xy), footprint, weights);
    // Near the eye the coarser texture is not filtered, and fades in a solid's shadow.
    let is_near = width < $spans.NEAR_WIDTH && moved.share == 0.0;
    let coarse_footprint = Footprint(blur, select(span, 0.0, is_near), select(footprint.level, 0.0, is_near));
    let coarse_weights = select(weights, lit_weights(elevation, over_terrain), is_near);
    var coarse = read_layer(coarse_texture, $regolith.COARSE, coarse_texel(point.xy), coarse_footprint, coarse_weights);
    coarse = mix(1.0, coarse, select(1.0, clamp(1.5 + 1.5 * sunlight, 0.2, 1.0), is_near));
    let albedo = soil_albedo(point.xy, 0.5 * span);
    let grain = max(mix(1.0, max(fine, 0.1) * coarse, moved.contrast * albedo.a), 0.02);

    let ragged = clamp(1.5 * grain - 1.5, -0.5, 0.5) * min(3.0 * abs(light_sun().z), 1.0);
    let sunlit = saturate(0.5 + clearance + ragged);
    let direct = sunlit * reflectance(phase, rough_incidence(incidence), dot(normal, toward_eye), 1.0);
    let turned = clamp(1.0 + light_backlight() * dot(slope, light_bearing()), 0.4, 1.6);
    let ambient = turned * (light_skylight() + light_bounce() * bounce_at(0, point.xy));
    let light = direct * light_sunlight() + ambient + lamplight(point, toward_eye, normal, 1.0);
    return grain * (1.0 + moved.ground.w) * in_channels(albedo.rgb) * in_channels(light);
}
