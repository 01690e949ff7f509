#version 450
#extension GL_EXT_buffer_reference : require
// Structs that refer to each other through forward pointers.
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Leaf;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node children[2]; Leaf leaf; int key; };
layout(buffer_reference, std430) buffer Leaf { Node parent; float weights[]; };
layout(push_constant) uniform Roots { Node root; int key; };

Node child(Node node) { return node.children[node.key < key ? 1 : 0]; }

void main() {
    Node node = root;
    while (node.key != key) node = child(node);
    node.leaf.parent.leaf.weights[1] += 1.0;
}
