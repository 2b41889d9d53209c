// Shades a pixel of a rock, an object or a rover: `solid_shading.py` and `stone.py`.

struct Facet {
    solid: i32,
    block: i32,
    face: i32,
    side: f32,  // −1 for its back
    first: vec3f,  // a corner, from the eye
    edges: mat2x3f,  // from there to the other two
}

fn facet_of(id: i32) -> Facet {
    let listed = (-1 - id) / FACES;
    let face = (-1 - id) % FACES;
    let k = listed_solid(listed);
    let block = listed_block(listed);
    let matrix = solid_matrix(k) * solid_scale(k);
    let first = corner_of(block, face, 0, 0);
    let edges = matrix * mat2x3f(corner_of(block, face, 1, 0) - first, corner_of(block, face, 2, 0) - first);
    return Facet(k, block, face, 1.0 - 2.0 * f32(listed_flipped(listed)), solid_offset(k) + matrix * first, edges);
}

// The shares of its two edges at which a pixel's ray meets a facet's plane (Möller and Trumbore 1997).
fn crossing(facet: Facet, pixel: vec2f) -> vec2f {
    let ray = pixel_ray(pixel);
    let aside = cross(ray, facet.first);
    let volume = dot(ray, cross(facet.edges[0], facet.edges[1]));
    return vec2f(-dot(aside, facet.edges[1]), dot(aside, facet.edges[0])) / select(volume, 1e-30, volume == 0.0);
}

// The hardware rounds the corners, so a pixel may be just outside its facet.
fn inside_facet(shares: vec2f) -> vec2f {
    let positive = saturate(shares);
    return positive / max(positive.x + positive.y, 1.0);
}

fn facet_normal(facet: Facet, pixel: vec2f) -> vec3f {
    let shares = inside_facet(crossing(facet, pixel));
    var total = (1.0 - shares.x - shares.y) * corner_of(facet.block, facet.face, 0, 1);
    total += shares.x * corner_of(facet.block, facet.face, 1, 1) + shares.y * corner_of(facet.block, facet.face, 2, 1);
    let turned = solid_matrix(facet.solid) * total * facet.side;
    return turned * inverseSqrt(max(dot(turned, turned), 1e-30));
}

// The mean of four reads in a pixel, which keeps a slanting texture sharp.
fn painted(facet: Facet, picture: i32, pixel: vec2f) -> vec3f {
    let first = corner_uv(facet.block, facet.face, 0);
    let edges = mat2x2f(corner_uv(facet.block, facet.face, 1) - first, corner_uv(facet.block, facet.face, 2) - first);
    let along = crossing(facet, pixel + vec2f(0.25, 0.0)) - crossing(facet, pixel - vec2f(0.25, 0.0));
    let down = crossing(facet, pixel + vec2f(0.0, 0.25)) - crossing(facet, pixel - vec2f(0.0, 0.25));
    let per_pixel = edges * mat2x2f(along, down) * 2.0;
    let size = vec2f(mipmap_of(picture, 0).yz);
    let texels = max(length(per_pixel[0] * size), length(per_pixel[1] * size));
    let level = 0.5 * rough_log2(texels * texels) - 2.0;
    let uv = first + edges * inside_facet(crossing(facet, pixel));
    var subpixels = $solid_shading.SUBPIXELS;
    var total = vec3f(0.0);
    for (var index = 0; index < 4; index++) {
        total += 0.25 * read_atlas(picture, uv + per_pixel * subpixels[index], level).rgb;
    }
    return total;
}

// Two slopes, a tone and a cavity.
fn read_stone(texel: vec2f, level: f32) -> vec4f {
    let mipmap = floor(clamp(level, 0.0, $stone.MIPMAPS));
    return (255.0 * textureSampleLevel(stone_texture, repeating, fract(texel / $stone.SIZE), mipmap) - 128.0) / $stone.UNIT;
}

struct Stone {
    slopes: vec3f,
    tone: f32,
    cavity: f32,
}

fn stone_relief(k: i32, local: vec3f, normal: vec3f, width: f32) -> Stone {
    let lean = abs(normal);
    let upright = lean.z < max(lean.x, lean.y);
    let eastward = upright && lean.x > lean.y;
    let density = 1.0 / max(solid_reach(k) / $stone.TEXELS_A_RADIUS, $stone.FINEST);
    let place = vec2f(select(local.x, local.y, eastward), select(local.y, local.z, upright));
    let texel = place * density + vec2f(37.0, 91.0) * solid_stone(k);
    let level = rough_log2(width * density) + 0.5;
    var found = read_stone(texel, level);
    let share = clamp(0.9 - 0.6 * level, 0.0, 0.8);
    if share > 0.0 {
        found += vec4f(share * read_stone(texel * $stone.DETAIL, level + 2.66).xyz, 0.0);
    }
    let on_a_side = select(vec3f(found.x, 0.0, found.y), vec3f(0.0, found.xy), eastward);
    return Stone(select(vec3f(found.xy, 0.0), on_a_side, upright), found.z, found.w);
}

// `sunlight` is its clearance of the other solids' shadows. The haze is not in the result.
fn shade_solid(id: i32, pixel: vec2f, point: vec3f, toward_eye: vec3f, phase: Phase, width: f32, sunlight: f32) -> vec3f {
    let facet = facet_of(id);
    let k = facet.solid;
    let rounded = facet_normal(facet, pixel);
    let facing = dot(rounded, light_sun());
    let is_stone = solid_stone(k) > 0.0;
    var albedo = solid_color(k);
    var normal = rounded;
    var sunlit = saturate(1.0 + 5.0 * facing);
    var open_sky = 1.0;
    if is_stone {
        let local = point - solid_offset(k);
        let detail = saturate(0.2 * solid_reach(k) / width - 1.2);
        let stone = stone_relief(k, local, rounded, width);
        let tone = detail * stone.tone;
        let cavity = detail * stone.cavity;
        let relief = saturate(0.12 + 4.0 * phase.half_sine);
        normal = normalize(rounded - stone.slopes * detail * relief);
        sunlit *= saturate(1.0 + 5.0 * relief * min(facing + 0.1 - cavity, 0.0));
        open_sky = clamp(1.0 - 0.7 * cavity, 0.3, 1.3);
        let dust = max(normal.z - 0.75, 1.0 - 7.0 * local.z / solid_reach(k)) + 0.3 * tone;
        albedo = mix(albedo, light_soil(), saturate(dust)) * (1.0 + 0.25 * tone);
    }
    if solid_texture(k) > 0 {
        albedo = painted(facet, solid_texture(k) - 1, pixel);
    }
    let over_terrain = (point.z - solid_shade_height(k)) / (solid_shade_distance(k) * SUN_WIDTH + width);
    let of_rovers = rover_sunlight(point, rounded, f32(solid_label(k) == $labels.Label.ROVER));
    sunlit *= saturate(0.5 + min(min(over_terrain, of_rovers), sunlight));
    let lunar = select(0.0, 0.9, is_stone);
    let direct = sunlit * reflectance(phase, dot(normal, light_sun()), dot(normal, toward_eye), lunar);
    let upward = 0.5 + 0.5 * normal.z;
    let turned = open_sky * (1.0 - 0.25 * light_backlight() * dot(normal, light_sun()));
    let bounced = mix(bounce_at(1, point.xy), bounce_at(0, point.xy), upward);
    let ambient = turned * (light_skylight() * upward + light_bounce() * bounced);
    return in_channels(albedo * (direct * light_sunlight() + ambient + lamplight(point, toward_eye, normal, lunar)));
}
